// An ARIA combobox over an address that answers `?q=` with a list of {value, label, detail}.

export function addCompletion(input, address, onChoose, { chooseFirstOnEnter = false } = {}) {
  const list = Object.assign(document.createElement("ul"), { id: `${input.id}-options`, role: "listbox", ariaLabel: "Suggestions" });
  const wrapper = Object.assign(document.createElement("div"), { className: "completer" });
  input.replaceWith(wrapper);
  wrapper.append(input, list);
  Object.assign(input, { role: "combobox", ariaAutoComplete: "list" });
  input.setAttribute("aria-controls", list.id);
  let completions = [];
  let activeIndex = -1;
  let pendingRequest = Promise.resolve();

  function activateOption(index) {
    activeIndex = index;
    for (const [other, option] of [...list.children].entries()) option.ariaSelected = other === index;
    if (index < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", list.children[index].id);
  }

  function showCompletions(items) {
    completions = items;
    list.replaceChildren(
      ...items.map((item, index) => {
        const option = Object.assign(document.createElement("li"), { id: `${list.id}-${index}`, role: "option" });
        option.append(item.label, Object.assign(document.createElement("span"), { className: "muted", textContent: item.detail }));
        option.onmousedown = (event) => {
          event.preventDefault();
          chooseCompletion(index);
        };
        return option;
      }),
    );
    list.hidden = !items.length;
    input.ariaExpanded = !list.hidden;
    activateOption(-1);
  }

  function chooseCompletion(index) {
    const completion = completions[index];
    showCompletions([]);
    if (completion) onChoose(completion);
  }

  async function loadCompletions() {
    const text = input.value;
    const response = await fetch(`${address}?${new URLSearchParams({ q: text.slice(-300) })}`);
    const items = response.ok && text.length <= 300 ? await response.json() : [];
    if (text === input.value && document.activeElement === input) showCompletions(items);
  }

  input.oninput = () => (pendingRequest = loadCompletions());
  input.onblur = () => showCompletions([]);
  input.onkeydown = async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && completions.length) {
      event.preventDefault();
      activateOption((Math.max(activeIndex, step < 0 ? 0 : -1) + step + completions.length) % completions.length);
    } else if (event.key === "Enter" && (activeIndex >= 0 || chooseFirstOnEnter)) {
      event.preventDefault();
      await pendingRequest;
      chooseCompletion(Math.max(activeIndex, 0));
    } else if (event.key === "Escape" && completions.length) {
      event.preventDefault();
      showCompletions([]);
    }
  };
  showCompletions([]);
}
