// The tables: one for each key, and one of functions for each graph.

const MOST_TABLE_ROWS = 200;
const WIDE_NAME_LENGTH = 40;

/**
 * @typedef {{name: string, amounts: Record<string, number>}} Entry
 * @typedef {{title: string, format: (amount: number) => string}} Column
 */

/**
 * Sorts the entries by the column that `order` names, or else by the first.
 * @param {HTMLElement} section
 * @param {{id: string, heading: string, columns: Column[], entries: Entry[], order: string}} contents
 * @param {(order: string) => void} reorder
 * @returns {{entry: Entry, line: HTMLElement, button: HTMLElement}[]}
 */
function addTable(section, { id, heading, columns, entries, order }, reorder) {
	const scroller = append(section, "div", "scroll");
	const table = append(scroller, "table");
	const head = append(append(table, "thead"), "tr");
	const body = append(table, "tbody");
	const sortedBy = columns.some(({ title }) => title === order) ? order : columns[0].title;
	scroller.dataset.id = `table ${id}`;
	append(head, "th", "name", heading);
	for (const { title } of columns) {
		const cell = append(head, "th");
		const button = append(cell, "button", "", title);
		if (title === sortedBy) cell.setAttribute("aria-sort", "descending");
		button.dataset.id = `sort ${id} ${title}`;
		button.onclick = () => reorder(title);
	}
	entries.sort((a, b) => b.amounts[sortedBy] - a.amounts[sortedBy] || a.name.localeCompare(b.name));
	if (entries.length > MOST_TABLE_ROWS) append(scroller, "p", "note", `and ${entries.length - MOST_TABLE_ROWS} more`);
	return entries.slice(0, MOST_TABLE_ROWS).map((entry) => {
		const line = append(body, "tr");
		const button = append(append(line, "td", "name"), "button", "", entry.name);
		button.title = entry.name;
		button.dataset.id = `row ${id} ${entry.name}`;
		for (const { title, format } of columns) append(line, "td", "", format(entry.amounts[title]));
		return { entry, line, button };
	});
}

/**
 * @param {Map<string, Entry>} entries
 * @param {string} name
 * @param {Column[]} columns
 */
function entryNamed(entries, name, columns) {
	const entry = entries.get(name) ?? { name, amounts: Object.fromEntries(columns.map(({ title }) => [title, 0])) };
	entries.set(name, entry);
	return entry;
}

/**
 * @param {HTMLElement} line
 * @param {number} key
 * @param {string} name
 */
function addSwitch(line, key, name) {
	const box = /** @type {HTMLInputElement} */ (append(append(line, "td"), "input"));
	box.type = "checkbox";
	box.checked = !view.hidden[key].includes(name);
	box.dataset.id = `show ${key} ${name}`;
	box.setAttribute("aria-label", `Show ${name}`);
	box.onchange = () => {
		const others = view.hidden[key].filter((value) => value !== name);
		changeView({ hidden: view.hidden.map((old, at) => (at !== key ? old : box.checked ? others : [...others, name])) });
	};
	return box.checked;
}

/**
 * @param {number} key
 * @param {Row[]} rows All that are in the range.
 */
function drawKeyTable(key, rows) {
	const section = append(byId("keys"), "section");
	/** @type {Map<string, Entry>} */
	const entries = new Map();
	let whole = 0;
	/** @type {Column[]} */
	const columns = [
		{ title: "Share", format: (amount) => (amount < 0 ? "" : formatShare(amount, whole)) },
		...page.measures.map((measure) => ({ title: measure.title, format: formatAmount.bind(null, measure) })),
	];
	for (const row of rows.filter((each) => isShown(each, key))) {
		const { name, amounts } = entryNamed(entries, keyOf(row, key), columns);
		const isHidden = view.hidden[key].includes(name);
		amounts.Share = isHidden ? -1 : amounts.Share + row.weight;
		amounts[page.measures[row.measure].title] += row.weight;
		whole += isHidden ? 0 : row.weight;
	}
	// One that is hidden keeps its line, or it could not be shown again.
	const contents = { id: `key ${key}`, heading: page.keys[key], columns, entries: [...entries.values()], order: view.keyOrder };
	const lines = addTable(section, contents, (keyOrder) => changeView({ keyOrder }));
	const head = /** @type {HTMLElement} */ (section.querySelector("tr"));
	append(head, "th");
	append(head, "th", "", "Show");
	for (const { entry, line, button } of lines) {
		const colour = key ? LATER_KEY_COLOUR : colourOfState(entry.name);
		const isPicked = view.picked[key] === entry.name;
		const bar = append(append(append(line, "td"), "div", "bar"), "div");
		bar.style.width = formatShare(Math.max(entry.amounts.Share, 0), whole);
		bar.style.background = colour;
		line.classList.toggle("off", !addSwitch(line, key, entry.name));
		line.classList.toggle("picked", isPicked);
		button.setAttribute("aria-pressed", String(isPicked));
		button.onclick = () => pick(key, isPicked ? null : entry.name);
		if (!key) {
			addSwatch(button, colour);
			button.prepend(/** @type {Element} */ (button.lastChild));
		}
	}
	section.classList.toggle("wide", allRows.some((row) => keyOf(row, key).length > WIDE_NAME_LENGTH));
}

/**
 * The innermost frames of every wait are the scheduler's, so a wait is its innermost user function's own.
 * @param {Row} row
 */
function ownerOf(row) {
	const frames = row.names.filter((index) => page.names[index][1] !== "key").reverse();
	return (page.measures[row.measure].isOffCpu ? frames.find((index) => page.names[index][1] === "user") : undefined) ?? frames[0];
}

/**
 * @param {number} measure
 * @param {Row[]} rows Those of this measure that are shown.
 */
function drawFunctionTable(measure, rows) {
	const whole = rows.reduce((sum, row) => sum + row.weight, 0);
	/** @param {number} amount */
	const format = (amount) => `${formatAmount(page.measures[measure], amount)} · ${formatShare(amount, whole)}`;
	const columns = [{ title: "Own", format }, { title: "Total", format }];
	/** @type {Map<string, Entry>} */
	const entries = new Map();
	const matches = currentMatcher();
	for (const row of rows) {
		// A recursive function counts once in a stack.
		const frames = row.names.map((index) => page.names[index]).filter(([, kind]) => kind !== "key");
		for (const name of new Set(frames.map(([each]) => each))) entryNamed(entries, name, columns).amounts.Total += row.weight;
		if (frames.length) entryNamed(entries, page.names[ownerOf(row)][0], columns).amounts.Own += row.weight;
	}
	if (!entries.size) return;
	const listed = [...entries.values()].filter(({ name }) => !matches || matches(name));
	const contents = { id: `functions ${measure}`, heading: `Functions: ${page.measures[measure].title}`, columns, entries: listed, order: view.functionOrder };
	for (const { entry, button } of addTable(append(byId("functions"), "section"), contents, (functionOrder) => changeView({ functionOrder }))) {
		const exactly = `^${entry.name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
		button.onclick = () => changeView({ search: view.search === exactly ? "" : exactly });
	}
}
