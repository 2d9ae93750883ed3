// SPDX-License-Identifier: GPL-2.0-or-later
// The worst stall, as lanes over time. Nobody traced its holders: each wait tells only who kept the
// lock for most of it, and each list of open waits who had it at that moment.

const MOST_OTHER_LANES = 4;

const lengthOf = (mark) => mark.to - mark.from;
const isListed = (mark) => mark.kind === "seen" || mark.kind === "open";
// A thread can change its name.
const identity = (actor) => actor && (actor.tid || actor.thread);

const formatWait = (mark) =>
	`${mark.older || isListed(mark) ? "at least " : ""}${formatDuration(lengthOf(mark))}`;

// A wait that has no event, and is known only because its thread held up the wait behind it.
function impliedWait(site, behind) {
	if (isListed(behind))
		return { site, kind: "look", from: behind.to, to: behind.to };
	return { site, kind: "implied", from: behind.from, to: behind.to };
}

function describeWait(mark) {
	const { waiter, lock, caller, holder } = mark.site;
	const length = { implied: "mostly waited", look: "was waiting" }[mark.kind] ?? `waited ${formatWait(mark)}`;
	const ending = { open: ", and was still waiting at the end", seen: "; its end was not recorded" };

	return `${waiter.thread} ${length} for ${lock} in ${caller}${ending[mark.kind] ?? ""}.` +
		(holder ? "" : " Its holder is unknown.");
}

// What a mark tells of its holder: "look", "start", "mostly", or "last" for a listed wait.
function evidenceOf(mark) {
	if (mark.kind === "look")
		return "look";
	if (isListed(mark))
		return "last";
	return mark.site.from_start ? "start" : "mostly";
}

function describeHold(mark) {
	const { holder, state, holder_caller: caller } = mark.site;
	const evidence = evidenceOf(mark);
	const when = {
		look: "At this moment",
		start: "When the wait began",
		last: "When last seen",
		mostly: "For most of the wait",
	}[evidence];

	return `${when}, ${holder.thread} held the lock` +
		(isState(state) ? ` (${evidence === "mostly" ? "mostly " : ""}${state})` : "") +
		(state === "inferred" ? ", by inference" : "") +
		(caller ? `${evidence === "mostly" ? ", and let go" : ","} in ${caller}` : "") + ".";
}

class Stall {
	// The marks and the chain have their sites in place of indices.
	constructor(stall) {
		Object.assign(this, stall);
		this.all = [this.worst, ...this.marks];
		this.waits = this.all.filter((mark) => mark.kind !== "look");
		this.drawn = new Set();
		this.states = new Set();
		this.lanes = $("#lanes");
		this.drawChain();
		this.drawOthers();
		this.drawAxis();
		this.explain();
	}

	place(className, from, to, text, tip) {
		const shown = Math.min(to, this.span_ns) - Math.max(from, 0);
		const node = element("span", className, shown > this.span_ns / 12 ? text : "");

		node.style.left = percentage(Math.max(from, 0), this.span_ns);
		if (to > from)
			node.style.width = percentage(shown, this.span_ns);
		addTip(node, () => tip);
		return node;
	}

	drawWait(mark) {
		if (mark.kind === "look") {
			this.drawn.add("moment");
			return this.place("moment waited", mark.to, mark.to, "", describeWait(mark));
		}
		const isImplied = mark.kind === "implied";
		const node = this.place(`mark ${isImplied ? "mostly" : "exact"} waited`, mark.from, mark.to,
			isImplied ? "mostly waiting" : formatWait(mark), describeWait(mark));

		this.drawn.add(isImplied ? "mostly" : "exact");
		node.classList.toggle("began-earlier", mark.from < 0 || !!mark.older);
		node.classList.toggle("goes-on", mark.to > this.span_ns || isListed(mark));
		return node;
	}

	drawHold(mark) {
		const { state, waiter } = mark.site;
		const evidence = evidenceOf(mark);
		const tip = `${evidence === "look" ? "" : `${waiter.thread} waited. `}${describeHold(mark)}`;

		if (evidence === "last" || (evidence === "start" && (mark.from < 0 || mark.kind === "implied")))
			return [];
		this.states.add(state);
		this.drawn.add(evidence === "mostly" ? "mostly" : "moment");
		if (evidence !== "mostly")
			return this.place(`moment ${stateClass(state)}`, mark.from, mark.from, "", tip);
		return this.place(`mark mostly ${stateClass(state)}`, mark.from, mark.to,
			isState(state) ? `mostly ${state}` : "mostly held", tip);
	}

	addLane(who, what, nodes) {
		const label = element("div", "label", element("span", "name", who), " ",
			element("span", "faint", what));

		// Tab leads to each lane, and the arrows along it.
		nodes.forEach((node, i) => {
			node.tabIndex = i ? -1 : 0;
			node.onkeydown = ({ key }) => nodes[i + { ArrowLeft: -1, ArrowRight: 1 }[key]]?.focus();
		});
		this.lanes.append(element("div", "lane", label, element("div", "track", ...nodes)));
	}

	addWaiter(who, marks) {
		const locks = new Set(marks.map((mark) => mark.site.lock));

		this.addLane(who, `waits for ${locks.size > 1 ? plural(locks.size, "lock") : [...locks][0]}`,
			marks.map((mark) => this.drawWait(mark)));
	}

	// Shorter waits tell more, so they are drawn over longer ones.
	addHolder(who, marks) {
		this.addLane(who, `holds ${marks[0].site.lock}`, [...marks]
			.sort((a, b) => lengthOf(b) - lengthOf(a)).flatMap((mark) => this.drawHold(mark)));
	}

	waitsOf(actor) {
		return this.waits.filter((mark) => identity(mark.site.waiter) === identity(actor));
	}

	drawChain() {
		const last = this.chain.at(-1);
		let behind = this.worst;

		for (const site of this.chain) {
			const own = this.waitsOf(site.waiter);
			const timed = own.find((mark) => mark.site.link === site.link);
			const implied = timed ? [] : [impliedWait(site, behind)];
			const holds = [...implied, ...this.all].filter((mark) => mark.site.link === site.link &&
				identity(mark.site.holder) === identity(site.holder));

			behind = timed ?? behind;
			this.addWaiter(site.waiter.thread, [...implied, ...own]);
			if (site.holder)
				this.addHolder(site.holder.thread, holds.length ? holds : [{ kind: "seen", site }]);
		}
		this.isCycle = this.chain.some((site) => identity(site.waiter) === identity(last.holder)) &&
			last.state !== "process";
		if (last.holder?.tid && !this.isCycle && this.waitsOf(last.holder).length)
			this.addWaiter(last.holder.thread, this.waitsOf(last.holder));
	}

	// The longest few get lanes of their own, and the rest share one.
	drawOtherLanes(marks, role, add) {
		const threads = sumBy(marks.map((mark) => ({ mark, wait_ns: lengthOf(mark) })),
			({ mark }) => identity(mark.site[role]))
			.map(({ members }) => members.map(({ mark }) => mark));
		const rest = threads.splice(threads.length > MOST_OTHER_LANES + 1 ? MOST_OTHER_LANES : Infinity);

		for (const own of threads)
			add(own[0].site[role].thread, own);
		if (rest.length)
			add(`${this.omitted ? "at least " : ""}${plural(rest.length, "other thread")}`, rest.flat());
	}

	drawOthers() {
		const inChain = new Set(this.chain.flatMap((site) => [site.waiter, site.holder]).map(identity));
		const others = this.marks.filter((mark) => !mark.site.link);
		const holds = others.filter((mark) => mark.site.holder && evidenceOf(mark) !== "last" &&
			identity(mark.site.holder) !== identity(this.worst.site.holder));
		const waits = others.filter((mark) => mark.kind !== "look" && !inChain.has(identity(mark.site.waiter)));

		if (holds.length || waits.length)
			this.lanes.append(element("h3", "", "Others on the same lock"));
		this.drawOtherLanes(holds, "holder", (who, marks) => this.addHolder(who, marks));
		this.drawOtherLanes(waits, "waiter", (who, marks) => this.addWaiter(who, marks));
	}

	// Times count from the start of the stall.
	drawAxis() {
		const step = roundUp(Math.max(this.span_ns / 6, 1));
		const origin = this.worst.from;
		const axis = element("div", "axis");
		const ticks = [];

		for (let i = Math.ceil(Math.max(-origin, 0) / step); ticks.length < 7; i++) {
			const [ns, digits] = [i * step, Math.floor(Math.log10(step))];
			const power = Math.min(Math.floor(digits / 3), 3);

			ticks.push({
				at: origin + ns,
				label: ns ? `${formatCount(ns / 1000 ** power)} ${["ns", "us", "ms", "s"][power]}` : "0",
			});
		}
		addTicks(axis, ticks.filter(({ at }) => at < 0.97 * this.span_ns), this.span_ns);
		this.lanes.append(element("div", "lane", element("div"), axis));
	}

	explain() {
		const { worst, omitted, forgotten_ns, unplaced_ns } = this;
		const keys = {
			exact: ["mark exact waited", "a wait, as timed"],
			mostly: ["mark mostly", "true of most of that time, not of each moment"],
			moment: ["moment", "seen at that moment"],
		};
		const notes = [
			this.isCycle && "The chain is a cycle: its last holder is one of its waiters.",
			worst.kind === "row" && "This wait has no event, so its time and its neighbours are unknown.",
			(worst.from < 0 || worst.older) && "The stall began before the time that is shown.",
			unplaced_ns && `The longest wait, of ${formatDuration(unplaced_ns)}, has no event.`,
			this.lacks_events && worst.kind !== "row" &&
				"Not every wait has an event, so a gap in a lane proves nothing.",
			omitted && `${plural(omitted, "shorter wait")} not drawn.`,
			forgotten_ns && `Waits of up to ${formatDuration(forgotten_ns)} may be missing.`,
		];

		$("#stall .subject").textContent = "the longest wait of all rows" +
			(worst.kind === "row" || worst.older ? "" : `, from ${isoTime(this.start_ms).slice(0, 23)} UTC`);
		$("#stall-story").textContent =
			describeWait(worst) + (worst.site.holder ? ` ${describeHold(worst)}` : "");
		$("#stall-key").append(
			...Object.entries(keys).filter(([kind]) => this.drawn.has(kind))
				.map(([, [className, text]]) => element("span", "", element("span", className), text)),
			...[...this.states].filter(isState).map((state) => stateLabel(state, state)));
		$("#stall-notes").textContent = notes.filter(Boolean).join(" ");
		$("#stall").hidden = false;
	}
}
