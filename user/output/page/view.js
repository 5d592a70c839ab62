// What is being looked at. It lives in the address, so it survives a reload, a link and Back.

/**
 * @typedef {object} View
 * @property {(string | null)[]} picked The one value to show, for each key.
 * @property {string[][]} hidden The values to leave out, for each key.
 * @property {string} search
 * @property {number[]} zoom A measure, and then the names on the way to a frame.
 * @property {[number, number] | null} range In Unix milliseconds.
 * @property {string} keyOrder
 * @property {string} functionOrder
 */

/** @param {number} key */
function pickParameter(key) {
	return key ? `key${key}` : "state";
}

/** @returns {View} */
function readView(hash = location.hash) {
	const given = new URLSearchParams(hash.slice(1));
	const [from, to] = [Number(given.get("from")), Number(given.get("to"))];
	return {
		picked: page.keys.map((_, key) => given.get(pickParameter(key))),
		hidden: page.keys.map((_, key) => given.getAll(`hide${key || ""}`)),
		search: given.get("search") ?? "",
		zoom: given.get("zoom")?.split(".").map(Number) ?? [],
		range: steps.length && from < to ? [from, to] : null,
		keyOrder: given.get("sort") ?? "",
		functionOrder: given.get("functions") ?? "",
	};
}

/** @param {View} shown */
function hashOf(shown) {
	const written = new URLSearchParams();
	shown.picked.forEach((value, key) => value !== null && written.set(pickParameter(key), value));
	shown.hidden.forEach((values, key) => values.forEach((value) => written.append(`hide${key || ""}`, value)));
	const [from, to] = shown.range ?? ["", ""];
	const rest = { search: shown.search, zoom: shown.zoom.join("."), from, to, sort: shown.keyOrder, functions: shown.functionOrder };
	for (const [name, value] of Object.entries(rest)) if (value !== "") written.set(name, String(value));
	return `#${written}`;
}

let view = readView();

/**
 * @param {Partial<View>} change
 * @param {boolean} isSameEntry Whether Back should skip the view that this replaces, as for each letter of a search.
 */
function changeView(change, isSameEntry = false) {
	const hash = hashOf({ ...view, ...change });
	if (hash !== hashOf(view)) history[isSameEntry ? "replaceState" : "pushState"](null, "", hash);
	view = readView(hash);
	drawAll();
}

/**
 * @param {number} key
 * @param {string | null} value
 */
function pick(key, value) {
	changeView({ picked: view.picked.map((old, at) => (at === key ? value : old)), zoom: [] });
}

/**
 * @param {Row} row
 * @param {number} ignoredKey A key's own table also lists the values that are not shown.
 */
function isShown(row, ignoredKey = -1) {
	return view.picked.every((value, key) => {
		if (key === ignoredKey) return true;
		return value === null ? !view.hidden[key].includes(keyOf(row, key)) : value === keyOf(row, key);
	});
}

/** A step counts whole, if its middle is in the range. */
function stepsInRange(range = view.range) {
	return steps.filter(({ start, end }) => !range || (start + end >= 2 * range[0] && start + end <= 2 * range[1]));
}

/** What shares are of: the picked values, or all that is shown. */
function describeWhole() {
	const picked = view.picked.filter((value) => value !== null).map((value) => shortened(String(value)));
	return picked.join(", ") || (view.range || view.hidden.some((values) => values.length) ? "what is shown" : "all");
}

/** @param {string} text */
function shortened(text) {
	return text.length > 40 ? `${text.slice(0, 39)}…` : text;
}

/** @returns {((name: string) => boolean) | null} */
function currentMatcher() {
	const text = view.search.toLowerCase();
	if (!text) return null;
	try {
		const pattern = new RegExp(view.search, "i");
		return (name) => name.toLowerCase().includes(text) || pattern.test(name);
	} catch {
		return (name) => name.toLowerCase().includes(text);
	}
}
