// For a page that was opened at the address of a view.
frames("copy_page").forEach((each) => each.dispatchEvent(new MouseEvent("mousemove")));
seen.push(`${totals()}, ${state.value}, ${search.value}`, tooltip.textContent.replace("\n", " "));
