// @ts-check
// Draws the data that flame.c puts in the page. Names are untrusted, so they only ever go in as textContent.

/**
 * @typedef {"key" | "user" | "kernel" | "note"} Kind
 * @typedef {object} GraphData
 * @property {string} title
 * @property {string} counted What a count is of.
 * @property {string} unit Of the weights; empty if they are the counts.
 * @property {boolean} isOffCpu
 * @property {number[][]} paths Each is a weight, a count, and then indexes of names from the root on.
 * @typedef {{title: string, rootKind: string, graphs: GraphData[], names: [string, Kind][]}} PageData
 * @typedef {object} Call
 * @property {string} name
 * @property {Kind} kind
 * @property {number} weight
 * @property {number} count
 * @property {number} self The weight that is in none of its children.
 * @property {Call | null} parent
 * @property {Map<number, Call>} children
 * @typedef {{data: GraphData, root: Call, zoom: Call | null, canvas: HTMLElement, total: HTMLElement}} Graph
 */

const ROW_HEIGHT = 20;
const MIN_FRAME_PIXELS = 0.5;
const MIN_LABEL_PIXELS = 24;
const KEY_HUES = [215, 165, 275, 335, 25, 190, 100, 245];

/** @param {string} id */
function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {PageData} */
const page = JSON.parse(byId("data").textContent ?? "");
const picker = /** @type {HTMLSelectElement} */ (byId("state"));
const search = /** @type {HTMLInputElement} */ (byId("search"));
const tooltip = byId("tooltip");
/** @type {Map<string, number>} */
const keyHues = new Map();

/**
 * @param {HTMLElement} parent
 * @param {string} tag
 * @param {string} className
 */
function append(parent, tag, className, text = "") {
	const element = parent.appendChild(document.createElement(tag));
	element.className = className;
	element.textContent = text;
	return element;
}

/**
 * @param {[string, Kind]} name
 * @param {Call | null} parent
 * @returns {Call}
 */
function newCall([name, kind], parent) {
	return { name, kind, weight: 0, count: 0, self: 0, parent, children: new Map() };
}

/** @param {number[][]} paths */
function buildTree(paths) {
	const root = newCall(["all", "note"], null);
	for (const [weight, count, ...steps] of paths) {
		let call = root;
		for (const step of steps) {
			const child = call.children.get(step) ?? newCall(page.names[step], call);
			call.children.set(step, child);
			call = child;
		}
		call.self += weight;
		for (let at = /** @type {Call | null} */ (call); at; at = at.parent) {
			at.weight += weight;
			at.count += count;
		}
	}
	return root;
}

/** @param {number} ns */
function formatDuration(ns) {
	const power = Math.min(3, Math.floor(Math.log10(Math.max(ns, 1)) / 3));
	return `${Number((ns / 1000 ** power).toPrecision(3))} ${["ns", "µs", "ms", "s"][power]}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
function formatShare(part, whole) {
	return `${((100 * part) / whole).toFixed(1)}%`;
}

/**
 * @param {GraphData} data
 * @param {Call} call
 */
function formatWeight(data, call) {
	const count = `${call.count.toLocaleString("en")} ${data.counted}`;
	if (data.unit === "ns") return `${formatDuration(call.weight)}, ${count}`;
	return data.unit ? `${call.weight.toLocaleString("en")} ${data.unit}, ${count}` : count;
}

/**
 * A name always has the same colour, so that it can be followed from one state to the next.
 * @param {Call} call
 * @param {boolean} isOffCpu
 */
function colourOf(call, isOffCpu) {
	if (call.kind === "note") return "hsl(220 10% 80%)";
	if (call.kind === "key") {
		if (!keyHues.has(call.name)) keyHues.set(call.name, KEY_HUES[keyHues.size % KEY_HUES.length]);
		return `hsl(${keyHues.get(call.name)} 48% 38%)`;
	}
	let hash = 0;
	for (let i = 0; i < call.name.length; i++) hash = Math.imul(hash ^ call.name.charCodeAt(i), 0x9e3779b1) >>> 0;
	const spread = hash / 2 ** 32;
	if (call.kind === "kernel") return `hsl(${135 + 30 * spread} 42% ${68 + 8 * spread}%)`;
	return isOffCpu ? `hsl(${198 + 28 * spread} 78% 78%)` : `hsl(${12 + 36 * spread} 92% ${72 - 4 * spread}%)`;
}

/** @returns {((name: string) => boolean) | null} */
function currentMatcher() {
	const text = search.value.toLowerCase();
	if (!text) return null;
	try {
		const pattern = new RegExp(search.value, "i");
		return (name) => name.toLowerCase().includes(text) || pattern.test(name);
	} catch {
		return (name) => name.toLowerCase().includes(text);
	}
}

/**
 * A match inside another match counts once.
 * @param {Call} call
 * @param {(name: string) => boolean} matches
 * @returns {number}
 */
function matchedWeight(call, matches) {
	if (call.parent && matches(call.name)) return call.weight;
	return [...call.children.values()].reduce((sum, child) => sum + matchedWeight(child, matches), 0);
}

/**
 * @param {Graph} graph
 * @param {Call} call
 * @param {MouseEvent} event
 */
function showTooltip(graph, call, event) {
	tooltip.textContent = "";
	append(tooltip, "strong", "", call.kind === "kernel" ? `${call.name} (kernel)` : call.name);
	const shares = `${formatShare(call.weight, graph.root.weight)} of all, ${formatShare(call.self, graph.root.weight)} in itself`;
	append(tooltip, "div", "", `${formatWeight(graph.data, call)}\n${shares}`);
	tooltip.hidden = false;
	tooltip.style.left = "0";
	const { offsetWidth, offsetHeight } = tooltip;
	const fitsBelow = event.clientY + 18 + offsetHeight < innerHeight;
	tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - offsetWidth - 20))}px`;
	tooltip.style.top = `${fitsBelow ? event.clientY + 18 : event.clientY - offsetHeight - 8}px`;
}

/**
 * @param {Graph} graph
 * @param {Call} call
 * @param {{left: number, width: number, depth: number, hasLabel: boolean}} place `left` and `width` are fractions.
 */
function addFrame(graph, call, { left, width, depth, hasLabel }) {
	const frame = append(graph.canvas, "div", `frame ${call.kind}`, hasLabel ? call.name : "");
	frame.style.left = `${100 * left}%`;
	frame.style.width = `${100 * width}%`;
	frame.style.bottom = `${depth * ROW_HEIGHT}px`;
	frame.style.background = colourOf(call, graph.data.isOffCpu);
	if (hasLabel) frame.tabIndex = 0;
	frame.onmousemove = (event) => showTooltip(graph, call, event);
	frame.onmouseleave = () => (tooltip.hidden = true);
	frame.addEventListener("keydown", (event) => event.key === "Enter" && frame.click());
	frame.onclick = () => {
		if (!call.parent) picker.value = "";
		graph.zoom = call;
		drawAll();
	};
	return frame;
}

/**
 * @param {Graph} graph
 * @param {Call} zoom
 * @param {((name: string) => boolean) | null} matches
 * @returns {number} How many rows it took.
 */
function addFrames(graph, zoom, matches) {
	const pixels = graph.canvas.clientWidth;
	const ancestors = [];
	for (let at = zoom.parent; at; at = at.parent) ancestors.unshift(at);
	ancestors.forEach((call, depth) => {
		addFrame(graph, call, { left: 0, width: 1, depth, hasLabel: true }).classList.add("ancestor");
	});
	const queue = [{ call: zoom, left: 0, depth: ancestors.length }];
	for (const { call, left, depth } of queue) {
		const width = call.weight / zoom.weight;
		const frame = addFrame(graph, call, { left, width, depth, hasLabel: width * pixels >= MIN_LABEL_PIXELS });
		if (call.parent && matches?.(call.name)) frame.classList.add("match");
		let childLeft = left;
		for (const child of [...call.children.values()].sort((a, b) => a.name.localeCompare(b.name))) {
			const childWidth = child.weight / zoom.weight;
			if (childWidth * pixels >= MIN_FRAME_PIXELS) queue.push({ call: child, left: childLeft, depth: depth + 1 });
			childLeft += childWidth;
		}
	}
	return queue[queue.length - 1].depth + 1;
}

/** @param {Graph} graph */
function draw(graph) {
	const { zoom, canvas, data } = graph;
	const matches = currentMatcher();
	canvas.textContent = "";
	canvas.classList.toggle("searching", matches !== null);
	if (!zoom?.weight) {
		graph.total.textContent = `no ${data.counted}`;
		canvas.style.height = "0";
		return;
	}
	const parts = [formatWeight(data, zoom)];
	if (zoom.parent) parts.push(`${formatShare(zoom.weight, graph.root.weight)} of all`);
	if (matches) parts.push(`${formatShare(matchedWeight(zoom, matches), zoom.weight)} matched`);
	graph.total.textContent = parts.join(" · ");
	canvas.style.height = `${addFrames(graph, zoom, matches) * ROW_HEIGHT}px`;
}

/** @type {Graph[]} */
const graphs = page.graphs.map((data) => {
	const section = append(byId("graphs"), "section", "");
	const root = buildTree(data.paths);
	append(section, "h2", "", data.title);
	return { data, root, zoom: root, total: append(section, "span", "total"), canvas: append(section, "div", "graph") };
});

function drawAll() {
	tooltip.hidden = true;
	graphs.forEach(draw);
}

function showPickedState() {
	for (const graph of graphs)
		graph.zoom = picker.value ? (graph.root.children.get(Number(picker.value)) ?? null) : graph.root;
	drawAll();
}

function reset() {
	picker.value = search.value = "";
	showPickedState();
}

function fillPicker() {
	const listed = new Set();
	picker.add(new Option(`All ${page.rootKind}`, ""));
	for (const { root } of graphs) {
		for (const [index, call] of [...root.children].sort(([, a], [, b]) => b.weight - a.weight)) {
			if (call.kind === "key" && !listed.has(index)) picker.add(new Option(call.name, String(index)));
			listed.add(index);
		}
	}
	picker.hidden = picker.length === 1;
}

document.title = byId("title").textContent = page.title;
fillPicker();
picker.onchange = showPickedState;
search.oninput = drawAll;
byId("reset").onclick = reset;
addEventListener("resize", drawAll);
addEventListener("keydown", (event) => {
	if (event.key === "Escape") reset();
	if (event.key === "/" && event.target !== search) {
		event.preventDefault();
		search.focus();
	}
});
drawAll();
