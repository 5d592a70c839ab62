// The rows over time, stacked by state. For a profile of time, the height is how many threads were active on average.

const TIMELINE = { height: 170, left: 52, right: 12, top: 6, bottom: 20 };
const LEAST_DRAG_PIXELS = 4;
const PIXELS_PER_TICK = 110;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];
const REST_OF_STATES = "\0";

const timelineStart = Math.min(...steps.map(({ start }) => start));
const timelineEnd = Math.max(...steps.map(({ end }) => end));
const countsThreads = page.measures[0].unit === "ns";

function plotWidth() {
	return byId("timeline").clientWidth - TIMELINE.left - TIMELINE.right;
}

/** @param {number} ms */
function xOf(ms) {
	return TIMELINE.left + (plotWidth() * (ms - timelineStart)) / (timelineEnd - timelineStart);
}

/** @param {number} clientX */
function timeAt(clientX) {
	const share = (clientX - byId("timeline").getBoundingClientRect().left - TIMELINE.left) / plotWidth();
	return timelineStart + Math.max(0, Math.min(1, share)) * (timelineEnd - timelineStart);
}

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function appendShape(parent, tag, attributes) {
	const shape = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
	for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, String(value));
	return shape;
}

/**
 * A very short step, such as the last, is not scaled up to a whole one, where one sample would tower over the rest.
 * @param {Step} step
 * @param {(string | null)[]} layers For each row, the layer that it is drawn in; null if it is not shown.
 */
function ratesOf(step, layers) {
	/** @type {Map<string, number>} */
	const rates = new Map();
	const traced = Math.max(step.covered, steps.length > 1 ? 250 : 1);
	for (let i = 0; i < step.entries.length; i += 3) {
		const layer = layers[step.entries[i]];
		if (layer !== null) rates.set(layer, (rates.get(layer) ?? 0) + step.entries[i + 1] / traced / (countsThreads ? 1e6 : 1e-3));
	}
	return rates;
}

function layersOfRows() {
	return allRows.map((row) => {
		if (!isShown(row)) return null;
		const state = page.keys.length ? keyOf(row, 0) : "all";
		return states.colours.has(state) || view.picked[0] !== null || states.ranked.length <= states.colours.size + 1 ? state : REST_OF_STATES;
	});
}

/** @param {number} rate */
function formatRate(rate) {
	return rate.toLocaleString("en", { maximumSignificantDigits: 3, notation: "compact" });
}

/**
 * @param {Element} svg
 * @param {number} highest
 * @returns {(rate: number) => number}
 */
function addAxes(svg, highest) {
	const floor = TIMELINE.height - TIMELINE.bottom;
	const magnitude = 10 ** Math.floor(Math.log10(highest / 4));
	const unit = magnitude * ([1, 2, 5].find((factor) => 4 * factor * magnitude >= highest) ?? 10);
	const lines = Math.ceil(highest / unit);
	/** @param {number} rate */
	const yOf = (rate) => floor - ((floor - TIMELINE.top) * rate) / (lines * unit);
	for (let line = 0; line <= lines; line++) {
		const y = yOf(line * unit);
		appendShape(svg, "line", { x1: TIMELINE.left, x2: xOf(timelineEnd), y1: y, y2: y });
		appendShape(svg, "text", { x: TIMELINE.left - 6, y: y + 4, "text-anchor": "end" }).textContent = formatRate(line * unit);
	}
	const least = ((timelineEnd - timelineStart) / 1000) * (PIXELS_PER_TICK / Math.max(plotWidth(), PIXELS_PER_TICK));
	const tick = 1000 * (TICK_SECONDS.find((seconds) => seconds >= least) ?? 86400 * Math.ceil(least / 86400));
	const zone = 60000 * new Date(timelineStart).getTimezoneOffset();
	for (let ms = Math.ceil((timelineStart - zone) / tick) * tick + zone; ms < timelineEnd; ms += tick) {
		const label = formatClock(ms) === "00:00:00" ? formatDay(ms) : formatClock(ms).slice(0, tick < 60000 ? 8 : 5);
		appendShape(svg, "line", { x1: xOf(ms), x2: xOf(ms), y1: floor, y2: floor + 4 });
		appendShape(svg, "text", { x: xOf(ms), y: floor + 16, "text-anchor": "middle" }).textContent = label;
	}
	return yOf;
}

/** @param {[number, number] | null} range */
function shadeOutside(range) {
	const svg = /** @type {Element} */ (byId("timeline").firstChild);
	for (const old of svg.querySelectorAll(".outside")) old.remove();
	for (const [from, to] of range ? [[timelineStart, range[0]], [range[1], timelineEnd]] : []) {
		const width = Math.max(0, xOf(to) - xOf(from));
		appendShape(svg, "rect", { class: "outside", x: xOf(from), y: 0, width, height: TIMELINE.height - TIMELINE.bottom });
	}
}

/** @param {Element} svg */
function addGaps(svg) {
	steps.forEach(({ start }, at) => {
		const before = steps[at - 1]?.end ?? start;
		if (start - before < 1000) return;
		const width = Math.max(1, xOf(start) - xOf(before));
		const gap = appendShape(svg, "rect", { class: "gap", x: xOf(before), y: 0, width, height: TIMELINE.height - TIMELINE.bottom });
		appendShape(gap, "title", {}).textContent = "Not traced";
	});
}

function drawTimeline() {
	const layers = layersOfRows();
	const rates = steps.map((step) => ratesOf(step, layers));
	const tops = steps.map(() => 0);
	const highest = Math.max(...rates.map((each) => [...each.values()].reduce((sum, rate) => sum + Math.max(rate, 0), 0)));
	byId("timeline").textContent = "";
	const svg = appendShape(byId("timeline"), "svg", { width: "100%", height: TIMELINE.height });
	addGaps(svg);
	const yOf = addAxes(svg, highest || 1);
	const used = new Set(layers);
	for (const layer of [...new Set(["CPU", ...states.ranked, "all", REST_OF_STATES])].filter((each) => used.has(each))) {
		let outline = "";
		steps.forEach(({ start, end }, at) => {
			const rate = rates[at].get(layer) ?? 0;
			if (rate <= 0) return;
			outline += `M${xOf(start)} ${yOf(tops[at])}V${yOf(tops[at] + rate)}H${xOf(end)}V${yOf(tops[at])}z`;
			tops[at] += rate;
		});
		appendShape(svg, "path", { d: outline, fill: colourOfState(layer), "shape-rendering": "crispEdges", "data-state": layer });
	}
	shadeOutside(view.range);
	const chosen = stepsInRange();
	byId("range").textContent = !view.range
		? "Drag to choose a time, or click a state."
		: chosen.length
			? `${formatClock(chosen[0].start)} to ${formatClock(chosen[chosen.length - 1].end)}`
			: "Nothing was traced in that time.";
}

/** @param {MouseEvent} event */
function describeStep(event) {
	const ms = timeAt(event.clientX);
	const step = steps.find(({ start, end }) => start <= ms && ms <= end);
	if (!step) return hideTooltip();
	const rates = [...ratesOf(step, layersOfRows())].sort(([, a], [, b]) => b - a);
	const lines = rates.map(([layer, rate]) => `${formatRate(rate)}  ${layer === REST_OF_STATES ? "the rest" : shortened(layer)}`);
	showTooltip(`${formatClock(step.start)} to ${formatClock(step.end)}`, lines.join("\n") || "nothing", event);
}

/**
 * Widens it to whole steps, so that the shading shows just what is counted.
 * @param {number} one
 * @param {number} other
 * @returns {[number, number]}
 */
function rangeBetween(one, other) {
	const [from, to] = [Math.min(one, other), Math.max(one, other)];
	const met = steps.filter(({ start, end }) => end > from && start < to);
	return met.length ? [met[0].start, met[met.length - 1].end] : [Math.floor(from), Math.ceil(to)];
}

/** @param {KeyboardEvent} event */
function moveRange(event) {
	const [from, to] = view.range ?? [timelineStart, timelineEnd];
	const length = to - from;
	/** @type {Record<string, number[]>} */
	const moves = { ArrowLeft: [-1, -1], ArrowRight: [1, 1], "+": [0.25, -0.25], "-": [-0.5, 0.5] };
	const move = moves[event.key];
	if (!move || event.ctrlKey || event.altKey || event.metaKey) return;
	event.preventDefault();
	const range = rangeBetween(from + move[0] * length + 1, to + move[1] * length - 1);
	if (range[1] > timelineStart && range[0] < timelineEnd) changeView({ range });
}

function prepareTimeline() {
	const timeline = byId("timeline");
	/** @type {{x: number, state: string | null} | null} */
	let pressed = null;
	const rate = `${page.measures[0].unit || `${page.measures[0].counted}s`} a second`;
	byId("history").hidden = false;
	byId("history-title").textContent = !countsThreads ? rate : page.isProfile ? "Active threads" : "Seconds a second";
	timeline.onpointerdown = (event) => {
		if (event.button) return;
		pressed = { x: event.clientX, state: /** @type {Element} */ (event.target).getAttribute("data-state") };
	};
	// A drag goes on outside the timeline.
	addEventListener("pointermove", (event) => pressed && shadeOutside(rangeBetween(timeAt(pressed.x), timeAt(event.clientX))));
	addEventListener("pointerup", (event) => {
		if (!pressed) return;
		const { x, state } = pressed;
		pressed = null;
		if (Math.abs(event.clientX - x) >= LEAST_DRAG_PIXELS) changeView({ range: rangeBetween(timeAt(x), timeAt(event.clientX)) });
		else if (state !== null && states.ranked.includes(state)) pick(0, view.picked[0] === state ? null : state);
		else changeView({ range: null });
	});
	timeline.onmousemove = describeStep;
	timeline.onmouseleave = hideTooltip;
	timeline.addEventListener("keydown", moveRange);
}
