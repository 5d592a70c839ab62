// Draws all the parts for the current view, and connects the controls.

const picker = /** @type {HTMLSelectElement} */ (byId("state"));
const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

/** @returns {HTMLElement[]} */
function elementsWithIds() {
	return [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-id]"))];
}

/**
 * Every element is made anew, so the focus and the scrolling are carried over by the ids that they share.
 * @param {() => void} draw
 */
function keepingPlace(draw) {
	const focused = /** @type {HTMLElement | null} */ (document.activeElement)?.dataset.id;
	const scrolled = new Map([...document.querySelectorAll(".scroll")].map((each) => [each.getAttribute("data-id"), each.scrollTop]));
	const top = scrollY;
	draw();
	scrollTo(scrollX, top);
	for (const element of elementsWithIds()) {
		const place = scrolled.get(element.dataset.id ?? null);
		if (place) element.scrollTop = place;
		if (element.dataset.id === focused) element.focus({ preventScroll: true });
	}
}

function drawAll() {
	const rows = (view.range ? rowsIn(stepsInRange()) : allRows).filter(({ weight }) => weight > 0);
	hideTooltip();
	picker.selectedIndex = view.picked[0] == null ? 0 : states.ranked.indexOf(view.picked[0]) + 1;
	if (searchBox.value !== view.search) searchBox.value = view.search;
	keepingPlace(() => {
		for (const id of ["keys", "graphs", "functions"]) byId(id).textContent = "";
		if (steps.length) drawTimeline();
		page.keys.forEach((_, key) => drawKeyTable(key, rows));
		page.measures.forEach((_, measure) => {
			const shown = rows.filter((row) => row.measure === measure && isShown(row));
			drawGraph(measure, shown);
			drawFunctionTable(measure, shown);
		});
	});
}

function showHeading() {
	const zone = new Date(page.start).toLocaleTimeString("en", { timeZoneName: "short" }).split(" ").pop();
	const start = page.start ? `${formatDay(page.start)} ${formatClock(page.start)} ${zone}` : "";
	const length = page.length < 120000 ? formatDuration(page.length * 1e6) : `${Math.round(page.length / 60000)} min`;
	byId("title").textContent = page.title;
	byId("when").textContent = [start, page.length ? `for ${length}` : ""].filter(Boolean).join(", ");
	document.title = [page.title, start].filter(Boolean).join(", ");
	/** @type {string[]} */
	const losses = JSON.parse(document.getElementById("loss-data")?.textContent ?? "[]");
	byId("losses").textContent = losses.join("\n");
	byId("losses").hidden = !losses.length;
}

function reset() {
	changeView(readView(""));
}

showHeading();
picker.add(new Option(`Every ${page.keys[0]}`));
for (const name of states.ranked) picker.add(new Option(shortened(name)));
picker.hidden = !states.ranked.length;
picker.onchange = () => pick(0, states.ranked[picker.selectedIndex - 1] ?? null);
searchBox.oninput = () => changeView({ search: searchBox.value }, view.search !== "");
byId("reset").onclick = reset;
byId("stacks").hidden = !page.hasStacks;
if (steps.length) prepareTimeline();
addEventListener("resize", drawAll);
addEventListener("popstate", () => {
	view = readView();
	drawAll();
});
addEventListener("keydown", (event) => {
	if (event.key === "Escape") reset();
	if (event.key === "/" && event.target !== searchBox) {
		event.preventDefault();
		searchBox.focus();
	}
});
drawAll();
