// SPDX-License-Identifier: GPL-2.0-or-later
// Who waited for whom. Layers of threads and of locks take turns, and each step of a chain has its
// own. So a thread can appear in several, and a cycle ends where a thread comes round again.

const MOST_BOXES = 7;
const BOX_ROOM = 170;
const WIDEST_RIBBON = 30;
// With these shares of its layer, a thread keeps a box of its own, or a box is too light to keep.
const HEAVY_SHARE = 0.15;
const LIGHT_SHARE = 0.01;

// An edge's end is a lock's name or an actor. It is null if the export had no room for it.
const endOf = (edge, layer) => (layer % 2 ? edge.lock : edge.actor);

// The finest grouping of threads that fits. The heavy ones are left out of the coarser groups.
function groupThreads(ends, most) {
	const heavy = HEAVY_SHARE * sum(ends, "wait_ns");
	const apart = [];
	let groups;

	for (const level of ["thread", "process", "program"]) {
		groups = sumBy(ends, (end) => end.key[level]);
		if (apart.length + groups.length <= most || level === "program")
			break;
		apart.push(...groups.filter((group) => group.wait_ns >= heavy));
		ends = groups.filter((group) => group.wait_ns < heavy).flatMap((group) => group.members);
	}
	return heaviestFirst([...apart, ...groups]);
}

function nameThreads(actors) {
	const count = (level) => new Set(actors.map((actor) => actor[level])).size;
	const threads = plural(count("thread"), "thread");

	if (count("thread") === 1)
		return actors[0].thread;
	if (count("process") === 1)
		return `${threads} of ${actors[0].process}`;
	const processes = `${formatCount(count("process"))} processes named ${actors[0].program}`;

	return count("thread") === count("process") ? processes : `${threads} of ${processes}`;
}

// A box has a name, a wait_ns, and the ends that it stands for as its keys.
function makeBoxes(edges, layer, most) {
	const arriving = edges.filter((edge) => edge.step === layer - 1);
	const known = new Set(arriving.map((edge) => endOf(edge, layer)));
	const leaving = edges.filter((edge) => edge.step === layer && !known.has(endOf(edge, layer)));
	const ends = sumBy([...arriving, ...leaving], (edge) => endOf(edge, layer));
	const named = ends.filter((end) => end.key !== null);
	const groups = layer % 2 ? sumBy(named, (end) => end.key) : groupThreads(named, most);
	const light = LIGHT_SHARE * sum(ends, "wait_ns");
	const unnamed = ends.filter((end) => end.key === null);
	let kept = groups.filter((group, i) => i < most - 1 && group.wait_ns >= light).length;

	if (!unnamed.length && kept === groups.length - 1)
		kept++;
	const boxes = groups.slice(0, kept).map(({ members, wait_ns }) => {
		const keys = members.map((end) => end.key);

		return { keys, wait_ns, name: layer % 2 ? keys[0] : nameThreads(keys) };
	});
	const rest = groups.slice(kept).flatMap((group) => group.members);
	// An interrupt, or an unknown holder, is no thread.
	const noun = layer % 2 ? "other lock" : rest.every((end) => end.key.tid) ? "other thread" : "other";

	if (rest.length || unnamed.length)
		boxes.push({
			keys: [...rest, ...unnamed].map((end) => end.key),
			wait_ns: sum(rest, "wait_ns") + sum(unnamed, "wait_ns"),
			name: unnamed.length ? `${noun}s` : plural(rest.length, noun),
			isRest: true,
		});
	return boxes;
}

// A ribbon joins two boxes. Those to a holder are told apart by its state.
function makeRibbons(edges, step, layers) {
	const [from, to] = [step, step + 1].map((layer) =>
		new Map(layers[layer].flatMap((box, i) => box.keys.map((key) => [key, i]))));
	const places = (edge) => [from.get(endOf(edge, step)), to.get(endOf(edge, step + 1))];

	return sumBy(edges.filter((edge) => edge.step === step), (edge) => `${places(edge)} ${edge.state}`)
		.map(({ members, wait_ns }) => ({ places: places(members[0]), members, wait_ns }))
		.sort((a, b) => a.places[0] - b.places[0] || a.places[1] - b.places[1])
		.map(({ places: [i, j], members, wait_ns }) => ({
			from: layers[step][i],
			to: layers[step + 1][j],
			state: members[0].state,
			isCycle: members.some((edge) => edge.closesCycle),
			wait_ns,
		}));
}

class Graph {
	constructor(hasOldCapture) {
		this.hasOldCapture = hasOldCapture;
		this.root = $("#graph");
		this.canvas = $("#graph svg");
		new ResizeObserver(() => this.root.clientWidth !== this.width && this.show(this.edges))
			.observe(this.root);
	}

	// An edge has a step, a wait_ns, an actor and a lock; one to a holder also a state.
	show(edges) {
		const timeAt = (step) => sum(edges.filter((edge) => edge.step === step), "wait_ns");
		let nrLayers = edges.length && 3;

		this.edges = edges;
		this.total = timeAt(0);
		while (nrLayers && timeAt(nrLayers - 1) > LIGHT_SHARE * this.total)
			nrLayers += 2;
		this.beyond = timeAt(nrLayers - 1);
		this.width = this.root.clientWidth;
		this.isUpright = nrLayers * BOX_ROOM > this.width;
		const most = this.isUpright ?
			Math.min(Math.max(Math.floor(this.width / BOX_ROOM), 3), MOST_BOXES) : MOST_BOXES;
		const layers = Array.from({ length: nrLayers }, (_, layer) => makeBoxes(edges, layer, most));

		this.ribbons = layers.slice(1).flatMap((_, step) => makeRibbons(edges, step, layers));
		this.root.classList.toggle("upright", this.isUpright);
		this.root.replaceChildren(this.canvas,
			...layers.map((boxes, layer) => this.drawLayer(boxes, layer)));
		this.drawRibbons();
		$("#graph-status").textContent = edges.length ? this.status(layers.flat()) : "No waits.";
	}

	status(boxes) {
		return [
			"Widths follow the waiters' time.",
			this.hasOldCapture ? "A capture from before 0.3 has holders as they were when each wait began." :
				"Colours are what holders mostly did, or were last seen doing in a wait that is still open.",
			boxes.some((box) => !box.isRest && box.keys.length > 1) &&
				"Threads are grouped by process or name.",
			boxes.some((box) => box.isRest) && "The lightest are summed as “other”.",
			boxes.some((box) => box.name === "nobody") &&
				"Behind “nobody”, the waiters had been woken, and were waiting for a CPU.",
			this.beyond && `Chains go further for ${this.time(this.beyond)}.`,
		].filter(Boolean).join(" ");
	}

	time(ns) {
		return `${formatDuration(ns)} (${formatPercent(ns, this.total)})`;
	}

	drawLayer(boxes, layer) {
		const title = ["Waiters", "waited for"][layer] ?? (layer % 2 ? "who waited for" : "held by");

		return element("div", "layer", element("h3", "", title),
			element("div", "boxes", ...boxes.map((box) => this.drawBox(box, layer))));
	}

	drawBox(box, layer) {
		const arriving = this.ribbons.filter((ribbon) => ribbon.to === box);
		const states = sumBy(arriving.filter((ribbon) => isState(ribbon.state)), (ribbon) => ribbon.state);
		const facts = element("div", "facts", element("span", "", this.time(box.wait_ns)));

		for (const { key, wait_ns } of states.slice(0, 3))
			facts.append(stateLabel(key, wait_ns < box.wait_ns ?
				`${key} ${formatPercent(wait_ns, box.wait_ns)}` : key));
		if (arriving.some((ribbon) => ribbon.isCycle))
			facts.append(element("span", "cycle", "↺ closes a cycle"));
		box.node = element("div", `box ${layer % 2 ? "lock" : "thread"}`,
			element("div", "name", box.name), facts);
		box.node.classList.toggle("vague", !!box.isRest || ["unknown", "nobody"].includes(box.name));
		box.node.tabIndex = 0;
		box.node.onpointerenter = box.node.onfocus = () => this.highlight(box);
		box.node.onpointerleave = box.node.onblur = () => this.highlight(null);
		addTip(box.node, () => this.describe(box));
		return box.node;
	}

	ribbonsOf(box) {
		return this.ribbons.filter(({ from, to }) => from === box || to === box);
	}

	describe(box) {
		return heaviestFirst(this.ribbonsOf(box)).slice(0, 2 * MOST_BOXES)
			.map(({ from, to, state, wait_ns }) => `${this.time(wait_ns)}: ${from.name} ` +
				`${state ? "held by" : "waited for"} ${to.name}${isState(state) ? `, ${state}` : ""}`)
			.join("\n");
	}

	highlight(box) {
		const own = this.ribbonsOf(box);

		for (const ribbon of this.ribbons)
			ribbon.node.classList.toggle("dim", !!box && !own.includes(ribbon));
	}

	// Where the ribbon meets the box at one of its sides, as [along the flow, across it].
	port(ribbon, side) {
		const [frame, box] = [this.root, ribbon[side].node].map((node) => node.getBoundingClientRect());
		const peers = this.ribbons.filter((peer) => peer[side] === ribbon[side]);
		const before = sum(peers.slice(0, peers.indexOf(ribbon)), "wait_ns") + ribbon.wait_ns / 2;
		const offset = (WIDEST_RIBBON * (before - sum(peers, "wait_ns") / 2)) / this.total;
		const [near, far, edge, size] = this.isUpright ?
			["top", "bottom", "left", "width"] : ["left", "right", "top", "height"];

		return [box[side === "from" ? far : near] - frame[near],
			box[edge] - frame[edge] + box[size] / 2 + offset];
	}

	drawRibbons() {
		const point = (along, across) => (this.isUpright ? `${across} ${along}` : `${along} ${across}`);

		for (const ribbon of this.ribbons) {
			const [[start, from], [end, to]] = ["from", "to"].map((side) => this.port(ribbon, side));
			const middle = (start + end) / 2;

			ribbon.node = document.createElementNS(this.canvas.namespaceURI, "path");
			ribbon.node.setAttribute("d", `M ${point(start, from)} C ${point(middle, from)} ` +
				`${point(middle, to)} ${point(end, to)}`);
			ribbon.node.setAttribute("class", ribbon.state ? stateClass(ribbon.state) : "waited");
			ribbon.node.style.strokeWidth = Math.max((WIDEST_RIBBON * ribbon.wait_ns) / this.total, 1);
		}
		this.canvas.setAttribute("viewBox", `0 0 ${this.width} ${this.root.clientHeight}`);
		this.canvas.replaceChildren(...this.ribbons.map((ribbon) => ribbon.node));
	}
}
