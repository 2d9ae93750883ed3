// SPDX-License-Identifier: GPL-2.0-or-later
// Fills the page from what html_data.c wrote. The graphs, the histogram and the lists
// of threads follow the scope: the selected row, or else the rows that pass the filter.

const report = JSON.parse($("#report").textContent);

const FRAME_KINDS = ["kernel", "user", "lock", ""];
const allFrames = report.frames.map((text) => ({ kind: FRAME_KINDS[text[0]], name: text.slice(1) }));
const actors = report.actors.map(([thread, process, program, tid]) =>
	({ thread: report.names[thread], process: report.names[process], program: report.names[program], tid }));

// Give each row its share of a breakdown.
function attachBreakdown(name, decode) {
	for (const row of report.rows)
		row[name] = [];
	for (const [row, count, wait_ns, part] of report[name])
		report.rows[row][name].push({ count, wait_ns, ...decode(part) });
}

function attachEdges() {
	for (const row of report.rows)
		row.edges = [];
	for (const [row, step, wait_ns, actor, lock, state, closesCycle] of report.edges)
		report.rows[row].edges.push({
			step, wait_ns, closesCycle,
			actor: actors[actor] ?? null,
			lock: report.names[lock] ?? null,
			state: report.names[state],
		});
}

function decodeStall({ sites, chain, worst, marks, ...rest }) {
	const decode = (mark) => ({ ...mark, site: sites[mark.site] });

	for (const site of sites) {
		for (const field of ["waiter", "holder"])
			site[field] = actors[site[field]];
		for (const field of ["lock", "caller", "state", "holder_caller"])
			site[field] = report.names[site[field]];
	}
	return { ...rest, chain: chain.map((i) => sites[i]), worst: decode(worst), marks: marks.map(decode) };
}

const sumByName = (cells) => sumBy(cells, (cell) => cell.name)
	.map(({ key, members, wait_ns }) => ({ name: key, count: sum(members, "count"), wait_ns }));

function sumHistograms(rows) {
	const counts = report.bucket_floors.map(() => 0);

	for (const row of rows)
		row.buckets.forEach((count, i) => (counts[row.first_bucket + i] += count));
	return counts;
}

const numberColumn = (title, field, format) => ({ title, format, value: (item) => item[field] });
const nameColumn = (title, field) => ({ title, value: (item) => item[field] });
const waitColumn = numberColumn("wait", "wait_ns", formatDuration);
const countColumn = numberColumn("count", "count", formatCount);
// Only finished waits have lengths.
const formatLength = (ns, row) => (row.count ? formatDuration(ns) : "-");

function shareMeter(waitNs, row) {
	const meter = element("span", "meter");

	for (const [kind, ns] of [["spinning", row.spin_ns], ["blocked", waitNs - row.spin_ns]]) {
		meter.append(element("i", kind));
		meter.lastChild.style.width = percentage(ns, report.wait_ns);
	}
	meter.title = `${formatDuration(row.spin_ns)} spinning, ` +
		`${formatDuration(waitNs - row.spin_ns)} blocked`;
	return element("span", "", formatPercent(waitNs, report.wait_ns), meter);
}

const rowListing = new Listing($("#rows .listing"), [
	waitColumn,
	numberColumn("share", "wait_ns", shareMeter),
	countColumn,
	...["p50", "p99", "max"].map((name) => numberColumn(name, `${name}_ns`, formatLength)),
	nameColumn("type", "type"),
	...report.keys.map((title, i) => ({ title, value: (row) => row.labels[i] })),
], showScope);
const waiterListing = new Listing($("#waiters .listing"),
	[waitColumn, countColumn, nameColumn("thread", "name")]);
const holderListing = new Listing($("#holders .listing"),
	[waitColumn, countColumn, nameColumn("holder", "name")]);
const flame = new Flame();
const graph = new Graph(report.nodes.some((node) => node.is_old));

const filterWords = () => $("#filter").value.toLowerCase().split(" ").filter(Boolean);
const rowTitle = (row) => [...row.labels, row.type].join("  ");

function matchingRows() {
	const words = filterWords();

	return report.rows
		.filter((row) => words.every((word) => rowTitle(row).toLowerCase().includes(word)));
}

function showScope(selected) {
	const rows = selected ? [selected] : matchingRows();
	const whole = rows.length === report.nr_rows;

	for (const label of document.querySelectorAll(".scope"))
		label.textContent = selected ? rowTitle(selected) : whole ? "all rows" : "listed rows";
	$("#show-all").hidden = !selected;
	drawHistogram($("#histogram"), sumHistograms(rows), report.bucket_floors);
	graph.show(rows.flatMap((row) => row.edges));
	flame.show(rows.flatMap((row) => row[$("#flame-side").value]));
	waiterListing.show(sumByName(rows.flatMap((row) => row.waiters)));
	holderListing.show(sumByName(rows.flatMap((row) => row.holders)));
}

function showRows() {
	const rows = matchingRows();
	const some = rows.length < report.nr_rows ? `${formatCount(rows.length)} of ` : "";

	$("#row-totals").textContent = `${formatWaiting(sum(rows, "wait_ns"), sum(rows, "count"))}, ` +
		`${some}${plural(report.nr_rows, "row")}` +
		(rows.length ? "; select one to narrow the graphs" : "");
	rowListing.show(rows);
	rowListing.select(null);
}

function showHeader() {
	const names = report.nodes.map((node) => node.name);
	const where = names.length > 3 ? plural(names.length, "machine") : names.join(", ");
	const kernels = [...new Set(report.nodes.map((node) => node.kernel))].filter(Boolean).join(", ");

	if (names.length) {
		// That is what Linux calls a machine that was given no name.
		document.title = $("h1").textContent = report.title + (where === "(none)" ? "" : ` on ${where}`);
		$("#machines").textContent =
			`${formatDate(report.start_ms)} to ${formatDate(report.end_ms)} UTC` +
			(kernels && `, Linux ${kernels}`);
	}
	for (const hit of report.hits) {
		const on = new Set(names).size > 1 ? ` on ${hit.node}` : "";

		$("#hits").append(element("p", "",
			`Triggered at ${isoTime(hit.ms).slice(0, 23)} UTC${on}: ${hit.text}`));
	}
	if (report.more_hits)
		$("#hits").append(element("p", "", `Triggered ${plural(report.more_hits, "more time")}`));
	for (const sentences of report.answer)
		$("#answer").append(...sentences.map((text, i) => element("p", i ? "detail" : "", text)));
	$("#headline").textContent = report.headline;
	$("#thread-time").textContent = report.thread_time ?? "";
	$("#hint").textContent = report.hint ?? "";
	$("#spin-watch").textContent = report.spin_watch ?? "";
	$("#warnings").append(...report.warnings.map((text) => element("p", "", text)));
	for (const node of report.nodes.filter(({ cpus }) => cpus)) {
		const facts = [node.kernel && `Linux ${node.kernel}`, plural(node.cpus, "CPU"), node.cpu_model];

		$("footer").append(element("p", "", `${node.name}: ${facts.filter(Boolean).join(", ")}`));
	}
	$("footer").append(element("p", "", `Written by kontend ${report.version}.`));
}

function showOpenStacks(wait) {
	const describe = (who, ids) =>
		(ids.length ? `${who}: ${ids.map((id) => allFrames[id].name).join(" <- ")}\n` : "");

	$("#open-stacks").textContent =
		wait ? describe("Waiter", wait.frames) + describe("Holder", wait.holder_frames) : "";
}

function showUnfinished() {
	const listing = new Listing($("#unfinished .listing"), [
		{
			title: "so far",
			value: (wait) => wait.elapsed_ns ?? Number.MAX_VALUE,
			format: (ns) => (ns === Number.MAX_VALUE ? "unknown" : formatDuration(ns)),
		},
		...(report.nodes.length > 1 ? [nameColumn("node", "node")] : []),
		nameColumn("thread", "thread"),
		nameColumn("type", "type"),
		nameColumn("lock", "lock"),
		nameColumn("caller", "caller"),
		nameColumn("holder", "holder"),
	], showOpenStacks);

	$("#unfinished").hidden = !report.unfinished.length;
	if (report.is_stuck) {
		$("#unfinished").classList.add("alarming");
		$("main").prepend($("#unfinished"));
	}
	listing.show(report.unfinished);
	listing.select(report.unfinished[0]);
}

function showDurations(section, title, { count, rows }) {
	const listing = new Listing($(`${section} .listing`), [
		numberColumn("total", "total_ns", formatDuration),
		countColumn,
		...["p50", "p99", "max"].map((name) => numberColumn(name, `${name}_ns`, formatDuration)),
		nameColumn(title, "name"),
		...(rows.some((row) => row.node) ? [nameColumn("node", "node")] : []),
	]);

	$(section).hidden = !count;
	if (rows.length < count)
		$(`${section} .subject`).textContent =
			`the longest ${formatCount(rows.length)} of ${formatCount(count)}`;
	listing.show(rows);
}

for (const side of ["stacks", "holder_stacks"])
	attachBreakdown(side, (ids) => ({ frames: ids.map((id) => allFrames[id]) }));
attachBreakdown("waiters", (id) => ({ name: report.threads[id] }));
attachBreakdown("holders", (id) => ({ name: report.threads[id] }));
attachEdges();
rowListing.sortBy(report.sort);
$("#filter").oninput = showRows;
$("#show-all").onclick = () => rowListing.select(null);
$("#flame-side").onchange = () => showScope(rowListing.selected);
$("#blame").hidden = !report.edges.length;
$("main").hidden = false;
showHeader();
showUnfinished();
drawTimeline($("#timeline"), report.timeline);
showPlots(report);
showDurations("#intervals", "interval", report.intervals);
showDurations("#timers", "timer", report.timers);
if (report.stall)
	new Stall(decodeStall(report.stall));
showRows();
$("#plain").remove();
