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

function formatPercent(part, whole) {
	const percent = whole ? (100 * part) / whole : 0;

	if (percent > 0 && percent < 0.1)
		return "<0.1%";
	return `${percent.toFixed(percent > 0 && percent < 9.95 ? 1 : 0)}%`;
}

// A page travels, so its times are UTC wherever it is read.
const isoTime = (ms) => new Date(ms).toISOString().replace("T", " ");
const formatDate = (ms) => isoTime(ms).slice(0, 19);

// While the pointer is on the node, show what describe(event) returns.
function addTip(node, describe) {
	const tip = $("#tip");

	node.addEventListener("pointermove", (event) => {
		tip.textContent = describe(event);
		tip.hidden = false;
		tip.style.left = 0;
		const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
		const above = event.clientY - tip.offsetHeight - 10;

		tip.style.left = `${Math.min(event.clientX + 12, room)}px`;
		tip.style.top = `${above > 0 ? above : event.clientY + 20}px`;
	});
	for (const type of ["pointerleave", "click"])
		node.addEventListener(type, () => (tip.hidden = true));
}
