// The data that page.c puts in the page, and how it is worded. The scripts of this folder are joined into one module.
// Names are untrusted, so they only ever go in as textContent.

/**
 * @typedef {"key" | "user" | "kernel" | "note"} Kind
 * @typedef {object} Measure What one graph weighs.
 * @property {string} title
 * @property {string} counted What a count is of, in the singular.
 * @property {string} unit Of the weights: "ns", a name, or empty if they are the counts.
 * @property {boolean} isOffCpu
 * @typedef {object} PageData
 * @property {string} title
 * @property {number} start In Unix milliseconds; 0 if unknown.
 * @property {number} length In milliseconds.
 * @property {boolean} isProfile
 * @property {boolean} hasStacks
 * @property {string[]} keys
 * @property {Measure[]} measures
 * @property {[string, Kind][]} names
 * @property {number[][]} paths Each is a measure, a weight, a count, and then indexes of names: the keys, then the frames.
 * @property {number[][] | null} steps Each is a start, an end and a time traced, then a path, a weight and a count in turn.
 * @typedef {{measure: number, weight: number, count: number, names: number[]}} Row
 * @typedef {{start: number, end: number, covered: number, entries: number[]}} Step
 */

/** @param {string} id */
function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {PageData} */
const page = JSON.parse(byId("data").textContent ?? "");
/** @type {Row[]} */
const allRows = page.paths.map(([measure, weight, count, ...names]) => ({ measure, weight, count, names }));
/** @type {Step[]} */
const steps = (page.steps ?? []).map((step) => ({ start: step[0], end: step[1], covered: step[2], entries: step.slice(3) }));

/**
 * What --top left out has one name in place of all its keys.
 * @param {Row} row
 * @param {number} key
 */
function keyOf(row, key) {
	return page.names[row.names[key] ?? row.names[0]][0];
}

/** @param {Step[]} chosen */
function rowsIn(chosen) {
	const rows = allRows.map((row) => ({ ...row, weight: 0, count: 0 }));
	for (const { entries } of chosen) {
		for (let i = 0; i < entries.length; i += 3) {
			rows[entries[i]].weight += entries[i + 1];
			rows[entries[i]].count += entries[i + 2];
		}
	}
	return rows;
}

/**
 * @param {Element} parent
 * @param {string} tag
 */
function append(parent, tag, className = "", text = "") {
	const element = parent.appendChild(document.createElement(tag));
	element.className = className;
	element.textContent = text;
	return element;
}

/** @param {number} ns */
function formatDuration(ns) {
	const power = Math.min(3, Math.floor(Math.log10(Math.max(ns, 1)) / 3));
	return `${Number((ns / 1000 ** power).toPrecision(3)).toLocaleString("en")} ${["ns", "µs", "ms", "s"][power]}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
function formatShare(part, whole) {
	return `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/**
 * @param {Measure} measure
 * @param {number} weight
 */
function formatAmount(measure, weight) {
	return measure.unit === "ns" ? formatDuration(weight) : weight.toLocaleString("en");
}

/**
 * @param {Measure} measure
 * @param {{weight: number, count: number}} of
 */
function formatWeight(measure, { weight, count }) {
	const counted = `${count.toLocaleString("en")} ${measure.counted}${count === 1 ? "" : "s"}`;
	if (!measure.unit) return counted;
	const amount = formatAmount(measure, weight);
	if (measure.unit === "ns") return `${amount}, ${counted}`;
	return page.isProfile ? `${amount} ${measure.unit}, ${counted}` : `${measure.unit} adds up to ${amount} in ${counted}`;
}

/** @param {number} ms */
function formatClock(ms) {
	return new Date(ms).toLocaleTimeString("en-GB");
}

/** @param {number} ms */
function formatDay(ms) {
	return new Date(ms).toLocaleDateString("en-CA");
}

const CPU_COLOUR = "#2e7d32";
const REST_COLOUR = "#6b7280";
// White text is readable on each.
const STATE_COLOURS = ["#c62828", "#1565c0", "#b45309", "#6a1b9a", "#00796b", "#ad1457", "#5d4037", "#3949ab", "#6d6f00", "#00688b"];

/** The heaviest states have a colour each, which stays whatever is picked. */
function chooseStateColours() {
	/** @type {Map<string, number>} */
	const weights = new Map();
	for (const row of page.keys.length ? allRows : []) weights.set(keyOf(row, 0), (weights.get(keyOf(row, 0)) ?? 0) + row.weight);
	const ranked = [...weights].sort(([, a], [, b]) => b - a).map(([name]) => name);
	const colours = new Map(ranked.includes("CPU") ? [["CPU", CPU_COLOUR]] : []);
	const others = ranked.filter((name) => !["CPU", "none", "unknown"].includes(name));
	others.slice(0, STATE_COLOURS.length).forEach((name, rank) => colours.set(name, STATE_COLOURS[rank]));
	return { ranked, colours };
}

const states = chooseStateColours();

/** @param {string} name */
function colourOfState(name) {
	return states.colours.get(name) ?? REST_COLOUR;
}

/**
 * @param {Element} parent
 * @param {string} colour
 */
function addSwatch(parent, colour) {
	append(parent, "span", "swatch").style.background = colour;
}

/**
 * @param {string} heading
 * @param {string} text
 * @param {{x: number, y: number}} at
 */
function showTooltip(heading, text, { x, y }) {
	const tooltip = byId("tooltip");
	tooltip.textContent = "";
	append(tooltip, "strong", "", heading);
	append(tooltip, "div", "", text);
	tooltip.hidden = false;
	tooltip.style.left = "0";
	const { offsetWidth, offsetHeight } = tooltip;
	tooltip.style.left = `${Math.max(0, Math.min(x + 12, innerWidth - offsetWidth - 20))}px`;
	tooltip.style.top = `${y + 18 + offsetHeight < innerHeight ? y + 18 : y - offsetHeight - 8}px`;
}

function hideTooltip() {
	byId("tooltip").hidden = true;
}
