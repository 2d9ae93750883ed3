// SPDX-License-Identifier: GPL-2.0-or-later
// What all parts of the page use. Names reach the document only as text nodes.
"use strict";

const $ = (selector) => document.querySelector(selector);

function element(tag, className, ...children) {
	const node = document.createElement(tag);

	if (className)
		node.className = className;
	node.append(...children);
	return node;
}

const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);
const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);
const percentage = (part, whole) => `${whole ? (100 * part) / whole : 0}%`;

const heaviestFirst = (items) => [...items].sort((a, b) => b.wait_ns - a.wait_ns);

// The items that have each key, as [{key, members, wait_ns}], the heaviest first.
function sumBy(items, keyOf) {
	const groups = new Map();

	for (const item of items) {
		const key = keyOf(item);

		if (!groups.has(key))
			groups.set(key, []);
		groups.get(key).push(item);
	}
	return heaviestFirst([...groups]
		.map(([key, members]) => ({ key, members, wait_ns: sum(members, "wait_ns") })));
}

const countFormat = new Intl.NumberFormat("en-US");
const formatCount = (count) => countFormat.format(count);
const plural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

function formatDuration(ns) {
	if (ns < 999.5)
		return `${Math.round(ns)} ns`;
	const [unit, scale] = ns < 999.5e3 ? ["us", 1e3] : ns < 999.5e6 ? ["ms", 1e6] : ["s", 1e9];
	const value = ns / scale;

	return `${value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0)} ${unit}`;
}

// A wait is counted where it ends, so there can be time without a count.
const formatWaiting = (ns, count) =>
	`${formatDuration(ns)} in ${ns && !count ? "waits that had not ended" : plural(count, "wait")}`;

function formatPercent(part, whole) {
	const percent = whole ? (100 * part) / whole : 0;

	if (percent > 0 && percent < 0.1)
		return "<0.1%";
	return `${percent.toFixed(percent > 0 && percent < 9.95 ? 1 : 0)}%`;
}

// A page travels, so its times are UTC wherever it is read.
const isoTime = (ms) => new Date(ms).toISOString().replace("T", " ");
const formatDate = (ms) => isoTime(ms).slice(0, 19);

// A holder's state is a word, which more may follow. Some only say what kind of holder it is.
const stateClass = (state) => `state-${state.split(" ")[0]}`;
const isState = (state) =>
	!!state && !["unknown", "readers", "nobody", "process", "inferred"].includes(state);
const stateLabel = (state, text) => element("span", `legend ${stateClass(state)}`, text);

// While the pointer or the keyboard's focus is on the node, show what describe(event) returns.
function addTip(node, describe) {
	const tip = $("#tip");
	const show = (event, x, top, bottom) => {
		tip.textContent = describe(event);
		tip.hidden = false;
		tip.style.left = 0;
		const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
		const above = top - tip.offsetHeight - 10;

		tip.style.left = `${Math.min(x, room)}px`;
		tip.style.top = `${above > 0 ? above : bottom + 10}px`;
	};

	node.addEventListener("pointermove", (event) =>
		show(event, event.clientX + 12, event.clientY, event.clientY + 10));
	node.addEventListener("focus", (event) => {
		const { left, top, bottom } = node.getBoundingClientRect();

		if (node.matches(":focus-visible"))
			show(event, left, top, bottom);
	});
	for (const type of ["pointerleave", "click", "blur"])
		node.addEventListener(type, () => (tip.hidden = true));
}

// Let the keyboard reach the node, and Enter click it.
function addKeys(node) {
	node.tabIndex = 0;
	node.onkeydown = (event) => event.key === "Enter" && node.click();
}
