// For the profile of tests/unit/page_test.c.
const width = (name) => `width of ${name}: ${Math.round(100 * share(name))}%`;
const tip = () => (tooltip.hidden ? "" : tooltip.textContent.replace("\n", " "));
const hostile = all(".frame").filter((each) => each.textContent.startsWith("</" + "script><img"));

seen.push(`start: ${totals()}`, `root is on the screen: ${frame("all").getBoundingClientRect().bottom < innerHeight}`);
seen.push(`states: ${state.length}, images: ${all("img").length}, hostile frames: ${hostile.length}`, width("RUN"));
seen.push(`legend: ${all(".legend")[0].textContent}`, `ranked: ${lines("#keys")[0]}`, `function: ${lines("#functions")[0]}`);
frame("scan").focus();
frame("scan").dispatchEvent(new Event("focus"));
seen.push(`focus: ${tip()}`);
press("Enter", frame("scan"));
seen.push(`zoom: ${totals()}`, width("copy_page"), `still focused: ${document.activeElement.textContent}`);
await back();
seen.push(`back: ${totals()}`);
search.value = "scan|copy";
search.dispatchEvent(new Event("input"));
seen.push(`search: ${totals()}`, `dimmed: ${getComputedStyle(frame("RUN")).opacity} ${getComputedStyle(frame("RUN")).color}`);
press("Escape");
frame("PARSE").click();
seen.push(`state: ${totals()}, ${state.value}, ${location.hash}`);
frame("all").click();
seen.push(`all: ${totals()}, ${state.value}`);
control("show 0 RUN").click();
seen.push(`hidden: ${totals()}, ${location.hash}`);
