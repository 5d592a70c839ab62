// Appended to a flame graph's page: uses it as a person would, and leaves what it saw in the document.
const all = (selector) => [...document.querySelectorAll(selector)];
const frame = (name) => all(".frame").find((each) => each.textContent === name);
const totals = () => all(".total").map((each) => each.textContent).join(" | ");
const width = (name) => `width of ${name}: ${Math.round((100 * frame(name).offsetWidth) / frame("all").offsetWidth)}%`;
const escape = () => document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape", bubbles: true }));
const [search, state, tooltip] = ["search", "state", "tooltip"].map((id) => document.getElementById(id));
const hostile = all(".frame").filter((each) => each.textContent.startsWith("</" + "script><img"));
const seen = [`start: ${totals()}`];

seen.push(`states: ${state.length}, images: ${all("img").length}, hostile frames: ${hostile.length}`, width("RUN"));
frame("scan").dispatchEvent(new MouseEvent("mousemove"));
seen.push(`tooltip: ${tooltip.hidden ? "" : tooltip.textContent.replace("\n", " ")}`);
frame("scan").click();
seen.push(`zoom: ${totals()}`, width("copy_page"));
escape();
seen.push(`escape: ${totals()}`);
search.value = "scan|copy";
search.dispatchEvent(new Event("input"));
seen.push(`search: ${totals()}`);
escape();
state.value = all("option").find((each) => each.text === "PARSE").value;
state.dispatchEvent(new Event("change"));
seen.push(`state: ${totals()}`);
document.body.textContent = seen.map((line) => `\nseen ${line}\n`).join("");
