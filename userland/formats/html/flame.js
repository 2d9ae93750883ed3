// SPDX-License-Identifier: GPL-2.0-or-later
// The flame graph. Only frames wide enough to see are drawn; zooming brings in the rest.

const FRAME_HEIGHT = 19;
const NARROWEST_FRAME = 1 / 800;

// A sample has a count, a wait_ns and frames, leaf first. A frame has a name and a kind.
function buildTree(samples, leafFirst) {
	const newNode = (frame, parent) =>
		({ frame, parent, count: 0, wait_ns: 0, children: new Map() });
	const root = newNode({ name: "all", kind: "" }, null);

	for (const sample of samples) {
		let node = root;

		for (const frame of leafFirst ? sample.frames : [...sample.frames].reverse()) {
			if (!node.children.has(frame))
				node.children.set(frame, newNode(frame, node));
			node = node.children.get(frame);
		}
		for (; node; node = node.parent) {
			node.count += sample.count;
			node.wait_ns += sample.wait_ns;
		}
	}
	return root;
}

// From 0 to 1, and the same for a name wherever it appears.
function shadeOf(name) {
	return [...name].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 101, 0) / 100;
}

class Flame {
	constructor() {
		this.canvas = $("#flame");
		$("#flame-order").onchange = () => this.show(this.samples);
		$("#flame-weight").onchange = $("#flame-search").oninput = () => this.zoom(this.focus);
		$("#flame-reset").onclick = () => this.zoom(this.root);
	}

	show(samples) {
		this.samples = samples;
		this.root = buildTree(samples, $("#flame-order").value === "lock");
		this.zoom(this.root);
	}

	zoom(focus) {
		const ancestors = [];

		this.focus = focus;
		this.weight = $("#flame-weight").value;
		this.search = $("#flame-search").value.toLowerCase();
		this.depth = 0;
		this.canvas.replaceChildren();
		for (let node = focus.parent; node; node = node.parent)
			ancestors.unshift(node);
		ancestors.forEach((node, depth) => this.addFrame(node, depth, 0, 1).classList.add("ancestor"));
		this.addSubtree(focus, ancestors.length, 0, 1);
		this.canvas.style.height = `${(this.depth + 1) * FRAME_HEIGHT + 4}px`;
		$("#flame-reset").hidden = focus === this.root;
		$("#flame-status").textContent = this.search ?
			`Highlighted: ${formatPercent(this.foundIn(focus), focus[this.weight])} of this view.` :
			`${focus.frame.name}: ${this.describe(focus)}. Click a frame to zoom.`;
	}

	isFound(node) {
		return this.search && node.parent && node.frame.name.toLowerCase().includes(this.search);
	}

	foundIn(node) {
		if (this.isFound(node))
			return node[this.weight];
		return [...node.children.values()].reduce((total, child) => total + this.foundIn(child), 0);
	}

	describe(node) {
		return `${formatWaiting(node.wait_ns, node.count)} ` +
			`(${formatPercent(node[this.weight], this.root[this.weight])})`;
	}

	addSubtree(node, depth, left, width) {
		const weight = this.weight;

		this.addFrame(node, depth, left, width);
		for (const child of [...node.children.values()].sort((a, b) => b[weight] - a[weight])) {
			const childWidth = child[weight] / this.focus[weight];

			if (!(childWidth >= NARROWEST_FRAME))
				break;
			this.addSubtree(child, depth + 1, left, childWidth);
			left += childWidth;
		}
	}

	addFrame(node, depth, left, width) {
		const { name, kind } = node.frame;
		const box = element("div", `frame ${kind}`, width > 0.02 ? name : "");

		box.classList.toggle("found", !!this.isFound(node));
		box.style.setProperty("--shade", shadeOf(name));
		box.style.top = `${depth * FRAME_HEIGHT}px`;
		box.style.left = percentage(left, 1);
		box.style.width = percentage(width, 1);
		box.onclick = () => {
			this.zoom(node);
			this.focusBox.focus({ preventScroll: true });
		};
		if (width > 0.02)
			addKeys(box);
		if (node === this.focus)
			this.focusBox = box;
		addTip(box, () => `${name}\n${this.describe(node)}`);
		this.canvas.append(box);
		this.depth = Math.max(this.depth, depth);
		return box;
	}
}
