// SPDX-License-Identifier: GPL-2.0-or-later
// The bar charts: waiting over time, and histograms.

// The first of 1, 2, 5, 10, 20... (and so below 1) that is at least the value.
function roundUp(value) {
	const power = 10 ** Math.floor(Math.log10(value));

	return power * [1, 2, 5, 10].find((step) => step * power >= value);
}

function levelLine(label, top) {
	const level = element("div", "level", element("span", "", label));

	level.style.top = top;
	return level;
}

// A tick has a label, and is "at" a number of bars from the left.
function addTicks(root, ticks, nrBars) {
	for (const { at, label } of ticks) {
		const tick = element("span", "tick", label);

		tick.style.left = percentage(at, nrBars);
		root.append(tick);
	}
}

// A bar has a tip() and parts, which map a class to a value.
function drawChart(root, bars, ticks, formatLevel, smallestStep, ifEmpty) {
	const peak = largest(bars.map((bar) => Object.values(bar.parts).reduce((a, b) => a + b)));

	root.replaceChildren();
	if (!peak) {
		root.append(element("p", "faint", ifEmpty));
		return;
	}
	const step = roundUp(Math.max(peak / 4, smallestStep));
	const steps = Math.ceil(peak / step);

	for (let i = 1; i <= steps; i++)
		root.append(levelLine(formatLevel(i * step), percentage(steps - i, steps)));
	const plot = element("div", bars.length <= 100 ? "bars spaced" : "bars");

	for (const bar of bars) {
		const column = element("div", "bar");

		for (const [kind, value] of Object.entries(bar.parts).filter((part) => part[1] > 0)) {
			const part = element("i", kind);

			part.style.height = percentage(value, steps * step);
			column.append(part);
		}
		addTip(column, bar.tip);
		plot.append(column);
	}
	root.append(plot);
	addTicks(root, ticks, bars.length);
}

const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200];
const DAY_MS = 86400e3;

function timeTicks(startMs, slotMs, nrSlots, most = 5) {
	const spanMs = slotMs * nrSlots;
	const wanted = spanMs / most;
	const step = wanted < 500 ? roundUp(Math.max(wanted, 1)) :
		TICK_SECONDS.map((seconds) => seconds * 1e3).find((ms) => ms >= wanted) ??
		DAY_MS * Math.ceil(wanted / DAY_MS);
	const [from, to] = step >= DAY_MS ? [0, 10] : [11, step < 1e3 ? 23 : step < 60e3 ? 19 : 16];
	const ticks = [];

	for (let ms = Math.ceil(startMs / step) * step; ms < startMs + 0.97 * spanMs; ms += step)
		ticks.push({ at: (ms - startMs) / slotMs, label: isoTime(ms).slice(from, to) });
	return ticks;
}

function drawTimeline(root, { start_ms, slot_ns, slots }) {
	const slotMs = slot_ns / 1e6;
	const bars = slots.map(([count, waitNs, spinNs], i) => ({
		parts: { spinning: spinNs / slot_ns, blocked: (waitNs - spinNs) / slot_ns },
		tip: () => `${formatDuration(slot_ns)} from ${formatDate(start_ms + i * slotMs)} UTC\n` +
			`${plural(count, "wait")} ended: ${formatDuration(spinNs)} spinning, ` +
			`${formatDuration(waitNs - spinNs)} blocked`,
	}));

	drawChart(root, bars, timeTicks(start_ms, slotMs, slots.length),
		(level) => String(Number(level.toPrecision(3))), 0, "No waits.");
}

// The counts and the floors, in nanoseconds, are indexed by bucket.
function drawHistogram(root, counts, floors) {
	const total = counts.reduce((a, b) => a + b, 0);
	// With a margin, the axis always spans a power of ten.
	const first = Math.max(counts.findIndex(Boolean) - 7, 0);
	const end = Math.min(counts.findLastIndex(Boolean) + 8, counts.length);
	let sofar = 0;
	const bars = counts.slice(first, end).map((count, i) => {
		const [low, high] = floors.slice(first + i);
		const upTo = (sofar += count);

		return {
			parts: { waits: count },
			tip: () => `${formatDuration(low)} ${high ? `to ${formatDuration(high)}` : "or more"}\n` +
				`${plural(count, "wait")}; ${formatPercent(upTo, total)} were no longer`,
		};
	});
	const ticks = [];

	for (let power = 1; power <= 12; power++) {
		const ns = 10 ** power;
		const bucket = floors.findLastIndex((floor) => floor <= ns);
		const within = (ns - floors[bucket]) / (floors[bucket + 1] - floors[bucket]);

		if (bucket >= first && bucket < end - 1)
			ticks.push({ at: bucket - first + within, label: formatDuration(ns).replace(/\.0+/, "") });
	}
	const compact = new Intl.NumberFormat("en-US", { notation: "compact" });

	drawChart(root, bars, ticks, compact.format, 1, "No wait ended.");
}
