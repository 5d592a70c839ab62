// What a script needs to use the page as a person would. It pushes what it sees onto `seen`.
const seen = [];
const all = (selector) => [...document.querySelectorAll(selector)];
const frames = (name) => all(".frame").filter((each) => each.textContent === name);
const frame = (name) => frames(name)[0];
const totals = () => all(".total").map((each) => each.textContent).join(" | ");
const share = (name) => frame(name).getBoundingClientRect().width / frame("all").getBoundingClientRect().width;
const press = (key, target = document.body) => target.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
const lines = (selector) => all(`${selector} tbody tr`).map((line) => [...line.cells].map((cell) => cell.textContent).join(" ").trim());
const control = (id) => all("[data-id]").find((each) => each.dataset.id === id);
const [search, state, tooltip] = ["search", "state", "tooltip"].map((id) => document.getElementById(id));

function back() {
	const arrived = new Promise((resolve) => addEventListener("popstate", resolve, { once: true }));
	history.back();
	return arrived;
}

function report() {
	document.body.textContent = seen.map((line) => `\nseen ${line}\n`).join("");
}

addEventListener("error", (event) => seen.push(`error: ${event.message}`) && report());
