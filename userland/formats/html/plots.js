// SPDX-License-Identifier: GPL-2.0-or-later
// Small plots of counters, each drawn over the outline of the waiting at the same time.

const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const compactCount = new Intl.NumberFormat("en-US",
	{ notation: "compact", maximumSignificantDigits: 3 });

function formatBytes(bytes) {
	const power = Math.min(Math.floor(Math.log2(Math.max(Math.abs(bytes), 1)) / 10), 4);

	return `${threeDigits.format(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function formatPoint(plot, value) {
	const format = {
		ns: formatDuration,
		bytes: formatBytes,
		hertz: (hertz) => `${(hertz / 1e9).toFixed(2)} GHz`,
		thousandths: (thousandths) => (thousandths / 1e3).toFixed(2),
	}[plot.unit] ?? compactCount.format;

	return format(value) + (plot.rate ? "/s" : "");
}

// The area between the values and zero, in steps. A null leaves a gap.
function stepArea(className, values, low, high) {
	const area = element("i", className);
	const y = (value) => percentage(high - (value ?? 0), high - low);
	const corners = values.flatMap((value, i) =>
		[i, i + 1].map((x) => `${percentage(x, values.length)} ${y(value)}`));

	area.style.clipPath = `polygon(0 ${y(0)}, ${corners.join(", ")}, 100% ${y(0)})`;
	return area;
}

function plotSubject(plot) {
	const nouns = { process: "processes", named: "processes", cpu: "CPUs" };
	const many = `${plot.mean ? "mean" : "sum"} of ${formatCount(plot.subjects)} ` +
		`${nouns[plot.scope] ?? `${plot.scope}s`}, most in ${plot.most}`;
	const one = ["thread", "process"].includes(plot.scope) ? `${plot.scope} ${plot.most}` : plot.most;

	return (plot.subjects > 1 ? many : one) + (plot.node ? ` on ${plot.node}` : "");
}

function drawPlot(plot, { start_ms, slot_ns, slots }) {
	const known = plot.points.filter((value) => value !== null);
	const low = Math.min(0, ...known);
	const high = Math.max(0, ...known) || (low ? 0 : 1);
	const waiting = slots.map((slot) => slot[1]);
	const stepMs = (slot_ns * slots.length) / 1e6 / plot.points.length;
	const chart = element("div", "chart",
		stepArea("waiting", waiting, 0, largest(waiting) || 1),
		stepArea("counter", plot.points, low, high),
		levelLine(formatPoint(plot, high), 0), levelLine(formatPoint(plot, low), "100%"));
	const subject = element("span", "subject", plotSubject(plot));

	addTicks(chart, timeTicks(start_ms, stepMs, plot.points.length, 3), plot.points.length);
	addTip(chart, (event) => {
		const box = chart.getBoundingClientRect();
		const i = Math.floor(((event.clientX - box.left) / box.width) * plot.points.length);
		const value = plot.points[i] ?? null;

		return `${isoTime(start_ms + i * stepMs).slice(0, 23)} UTC\n` +
			`${plot.name}: ${value === null ? "not sampled" : formatPoint(plot, value)}`;
	});
	subject.title = subject.textContent;
	return element("figure", "", element("figcaption", "", element("strong", "", plot.title), subject), chart);
}

function showPlots({ plots, absent, unplotted, timeline }) {
	const figures = plots.sort((a, b) => b.telling - a.telling).map((plot) => drawPlot(plot, timeline));
	const notes = unplotted ? [`${plural(unplotted, "more counter")} did not move, or cannot be ` +
		"summed or plotted; 'kontend report -n all' lists them.", ...absent] : absent;

	$("#counters").hidden = !plots.length && !notes.length;
	$("#plots").append(...figures);
	$("#counters").append(...notes.map((text) => element("p", "faint", text)));
	$("#plot-filter").oninput = (event) => {
		figures.forEach((figure, i) => {
			figure.hidden = !`${plots[i].name} ${figure.firstChild.textContent}`.toLowerCase()
				.includes(event.target.value.toLowerCase());
		});
	};
}
