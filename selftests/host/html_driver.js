// SPDX-License-Identifier: GPL-2.0-only
// Uses the pages in the frames of html_test.sh's document as a reader would, and replaces
// the document with what they showed after each step, as JSON.
"use strict";

function observe(page) {
	const all = (selector) => [...page.querySelectorAll(selector)];
	const texts = (selector) => all(selector).map((node) => node.textContent);
	const table = (id) => all(`#${id} tbody tr`)
		.filter((row) => row.offsetParent)
		.map((row) => [...row.cells].map((cell) => cell.textContent));
	const tips = (selector) => all(selector).map((node) => {
		node.dispatchEvent(new PointerEvent("pointermove"));
		return texts("#tip")[0];
	});
	const width = (node) => node.getBoundingClientRect().width;
	const fullWidth = width(page.querySelector("#flame"));
	const leaves = (node) => [...node.querySelectorAll(":not(:has(*))")].map((leaf) => leaf.textContent);
	// A mark's kind, and its place as percentages of its lane.
	const place = ({ className, style }) => {
		const [from, length] = [style.left, style.width].map(parseFloat);

		return `${className.match(/exact|mostly|moment/)} ${Math.round(from)}` +
			(length ? `-${Math.round(from + length)}` : "");
	};

	return {
		title: page.title,
		answer: texts("#answer p"),
		layers: all(".layer").map((layer) => [...layer.querySelectorAll(".box")].map(leaves)),
		ribbons: all("#graph path").map((path) => parseFloat(path.style.strokeWidth)),
		graph: texts("#graph-status")[0],
		story: texts("#stall-story")[0],
		lanes: all(".lane:has(.track)").map((lane) =>
			[lane.firstChild.textContent, ...[...lane.lastChild.children].slice(0, 5).map(place)]),
		stall_tips: tips(".track > :nth-child(-n + 5)"),
		stall_notes: texts("#stall-notes")[0],
		alarming: all(".alarming").length > 0,
		overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
		headline: texts("#headline")[0],
		spin_watch: texts("#spin-watch")[0],
		warnings: texts("#warnings p"),
		footer: texts("footer p"),
		totals: texts("#row-totals")[0],
		rows: table("rows"),
		unfinished: table("unfinished"),
		open_stacks: texts("#open-stacks")[0],
		waiters: table("waiters"),
		holders: table("holders"),
		intervals: table("intervals"),
		plots: all("#plots figure").filter((figure) => figure.offsetParent).map((figure) =>
			[...figure.querySelectorAll("strong, .level")].map((node) => node.textContent)),
		histogram: tips("#histogram .bar:has(i)"),
		timeline: tips("#timeline .bar:has(i)"),
		frames: all(".frame").map((frame) =>
			({ name: frame.textContent, percent: Math.round(100 * width(frame) / fullWidth) })),
		flame: texts("#flame-status")[0],
		// The script's last act is to remove the plain table.
		complete: !page.querySelector("#plain"),
		markup: all("b, img, a, link, iframe").length,
		scripts: all("script").length,
		fetched: page.defaultView.performance.getEntriesByType("resource").length,
	};
}

function click(page, selector, text) {
	[...page.querySelectorAll(selector)].find((node) => node.textContent.includes(text)).click();
}

function enter(page, selector, value) {
	const control = page.querySelector(selector);

	control.value = value;
	for (const type of ["input", "change"])
		control.dispatchEvent(new Event(type));
}

const STEPS = {
	plain: {
		by_count: (page) => click(page, "#rows th button", "count"),
		by_count_rising: (page) => click(page, "#rows th button", "count"),
		by_caller: (page) => click(page, "#rows th button", "caller"),
		highlighted: (page) => enter(page, "#flame-search", "CGROUP"),
		counted: (page) => {
			enter(page, "#flame-search", "");
			enter(page, "#flame-weight", "count");
		},
		zoomed: (page) => click(page, ".frame", "mm.mmap_lock"),
		unzoomed: (page) => click(page, "button", "Zoom out"),
		reversed: (page) => enter(page, "#flame-order", "caller"),
		selected: (page) => click(page, "#rows tbody tr", "cgroup_mutex"),
		filtered: (page) => enter(page, "#filter", "SPIN dput"),
	},
	chain: {
		holders: (page) => enter(page, "#flame-side", "holder_stacks"),
		selected: (page) => click(page, "#rows tbody tr", "table_lock"),
		entered: (page) => page.querySelector("#rows tbody tr:last-child")
			.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" })),
	},
	deadlock: {
		selected: (page) => click(page, "#rows tbody tr", "left"),
	},
	instrumented: {
		filtered: (page) => enter(page, "#plot-filter", "RESIDENT"),
	},
	large: {
		more: (page) => click(page, "#rows button", "Show more"),
		by_max: (page) => click(page, "#rows th button", "max"),
	},
};

onload = () => {
	const seen = {};

	for (const { name, contentDocument: page } of document.querySelectorAll("iframe")) {
		seen[name] = { opened: observe(page) };
		for (const [step, take] of Object.entries(STEPS[name] ?? {})) {
			take(page);
			seen[name][step] = observe(page);
		}
	}
	// With these escaped, the browser's dump of the document leaves the JSON as it is.
	document.body.textContent = `\nSEEN ${JSON.stringify(seen)}\n`
		.replace(/[<>&\u00a0]/g, (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`);
};
