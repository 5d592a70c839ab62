// The flame graphs. Callers are above what they call, so that the wide frames are the first thing on the screen.

/**
 * @typedef {object} Call
 * @property {number[]} path The indexes of the names from the root to here.
 * @property {string} name
 * @property {Kind} kind
 * @property {number} weight
 * @property {number} count
 * @property {number} self The weight that is in none of its children.
 * @property {Call | null} parent
 * @property {Map<number, Call>} children
 * @typedef {{measure: number, root: Call, canvas: HTMLElement}} Graph
 */

const ROW_HEIGHT = 20;
const MIN_FRAME_PIXELS = 0.5;
const MIN_LABEL_PIXELS = 24;
const LATER_KEY_COLOUR = "#475569";
const NOTE_COLOUR = "hsl(220 10% 80%)";

/**
 * @param {Call | null} parent
 * @param {number} index
 * @returns {Call}
 */
function newCall(parent, index) {
	const [name, kind] = parent ? page.names[index] : /** @type {[string, Kind]} */ (["all", "note"]);
	return { path: parent ? [...parent.path, index] : [], name, kind, weight: 0, count: 0, self: 0, parent, children: new Map() };
}

/** @param {Row[]} rows */
function buildTree(rows) {
	const root = newCall(null, 0);
	for (const { weight, count, names } of rows) {
		let call = root;
		for (const index of names) {
			const child = call.children.get(index) ?? newCall(call, index);
			call.children.set(index, child);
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

/**
 * @param {Kind} kind
 * @param {boolean} isOffCpu
 * @param {number} spread From 0 to 1, to tell neighbours apart.
 */
function colourOfCode(kind, isOffCpu, spread) {
	if (kind === "kernel") return `hsl(${135 + 30 * spread} 42% ${68 + 8 * spread}%)`;
	return isOffCpu ? `hsl(${198 + 28 * spread} 78% 78%)` : `hsl(${12 + 36 * spread} 92% ${72 - 4 * spread}%)`;
}

/**
 * A name always has the same colour, so that it can be followed from one state to the next.
 * @param {Call} call
 * @param {boolean} isOffCpu
 */
function colourOf(call, isOffCpu) {
	if (call.kind === "note") return NOTE_COLOUR;
	if (call.kind === "key") return call.path.length === 1 ? colourOfState(call.name) : LATER_KEY_COLOUR;
	let hash = 0;
	for (let i = 0; i < call.name.length; i++) hash = Math.imul(hash ^ call.name.charCodeAt(i), 0x9e3779b1) >>> 0;
	return colourOfCode(call.kind, isOffCpu, hash / 2 ** 32);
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
 * @param {{x: number, y: number}} at
 */
function describeFrame({ measure, root }, call, at) {
	const shares = `${formatShare(call.weight, root.weight)} of ${describeWhole()}, ${formatShare(call.self, root.weight)} in itself`;
	showTooltip(call.kind === "kernel" ? `${call.name} (kernel)` : call.name, `${formatWeight(page.measures[measure], call)}\n${shares}`, at);
}

/**
 * A key's frame, and the root, choose for the whole page. Any other zooms its own graph.
 * @param {Graph} graph
 * @param {Call} call
 */
function chooseFrame(graph, call) {
	if (call.parent && call.kind !== "key") changeView({ zoom: [graph.measure, ...call.path] });
	else changeView({ picked: page.keys.map((_, key) => page.names[call.path[key]]?.[0] ?? null), zoom: [] });
}

/**
 * @param {Graph} graph
 * @param {Call} call
 * @param {{left: number, width: number, hasLabel: boolean}} place `left` and `width` are fractions.
 */
function addFrame(graph, call, { left, width, hasLabel }) {
	const frame = append(graph.canvas, "div", `frame ${call.kind}`, hasLabel ? call.name : "");
	frame.style.left = `${100 * left}%`;
	frame.style.width = `${100 * width}%`;
	frame.style.top = `${call.path.length * ROW_HEIGHT}px`;
	frame.style.background = colourOf(call, page.measures[graph.measure].isOffCpu);
	frame.dataset.id = `frame ${graph.measure}.${call.path.join(".")}`;
	frame.tabIndex = hasLabel ? 0 : -1;
	frame.setAttribute("role", "button");
	frame.onmousemove = (event) => describeFrame(graph, call, event);
	frame.onfocus = () => describeFrame(graph, call, frame.getBoundingClientRect());
	frame.onmouseleave = frame.onblur = hideTooltip;
	frame.onclick = () => chooseFrame(graph, call);
	frame.addEventListener("keydown", (event) => {
		if (event.key !== "Enter" && event.key !== " ") return;
		event.preventDefault();
		frame.click();
	});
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
	for (const call of ancestors) addFrame(graph, call, { left: 0, width: 1, hasLabel: true }).classList.add("ancestor");
	const queue = [{ call: zoom, left: 0 }];
	for (const { call, left } of queue) {
		const width = call.weight / zoom.weight;
		const frame = addFrame(graph, call, { left, width, hasLabel: width * pixels >= MIN_LABEL_PIXELS });
		if (call.parent && matches?.(call.name)) frame.classList.add("match");
		let childLeft = left;
		for (const child of [...call.children.values()].sort((a, b) => a.name.localeCompare(b.name))) {
			const childWidth = child.weight / zoom.weight;
			if (childWidth * pixels >= MIN_FRAME_PIXELS) queue.push({ call: child, left: childLeft });
			childLeft += childWidth;
		}
	}
	return queue[queue.length - 1].call.path.length + 1;
}

/**
 * As far towards the zoomed frame as the rows that are shown go.
 * @param {Graph} graph
 */
function zoomedCall({ measure, root }) {
	let call = root;
	for (const index of view.zoom[0] === measure ? view.zoom.slice(1) : []) {
		const child = call.children.get(index);
		if (!child) break;
		call = child;
	}
	return call;
}

/**
 * @param {HTMLElement} section
 * @param {boolean} isOffCpu
 */
function addLegend(section, isOffCpu) {
	const legend = append(section, "span", "legend");
	const entries = [
		[colourOfCode("user", isOffCpu, 0.5), "user"],
		[colourOfCode("kernel", isOffCpu, 0.5), "kernel"],
		[NOTE_COLOUR, "not code"],
		...(page.keys.length ? [[`linear-gradient(90deg, ${STATE_COLOURS[0]} 50%, ${STATE_COLOURS[1]} 50%)`, page.keys[0]]] : []),
		...(page.keys.length > 1 ? [[LATER_KEY_COLOUR, page.keys.slice(1).join(", ")]] : []),
	];
	for (const [colour, meaning] of entries) {
		addSwatch(legend, colour);
		legend.append(meaning);
	}
}

/**
 * @param {number} measure
 * @param {Row[]} rows Those of this measure that are shown.
 */
function drawGraph(measure, rows) {
	const { title, counted, isOffCpu } = page.measures[measure];
	const section = append(byId("graphs"), "section");
	const matches = currentMatcher();
	append(section, "h2", "", title);
	const total = append(section, "span", "total", `no ${counted}s`);
	if (!rows.length) return;
	addLegend(section, isOffCpu);
	const graph = { measure, root: buildTree(rows), canvas: append(section, "div", matches ? "graph searching" : "graph") };
	const zoom = zoomedCall(graph);
	const parts = [formatWeight(page.measures[measure], zoom)];
	if (zoom.parent) parts.push(`${formatShare(zoom.weight, graph.root.weight)} of ${describeWhole()}`);
	if (matches) parts.push(`${formatShare(matchedWeight(zoom, matches), zoom.weight)} matched`);
	total.textContent = parts.join(" · ");
	graph.canvas.style.height = `${addFrames(graph, zoom, matches) * ROW_HEIGHT}px`;
}
