// Making elements. Children that are strings become text, never markup.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;

/** Say why the main area has nothing in it, or with no title, stop saying so. */
export function showEmpty(title, advice) {
  $("empty").hidden = !title;
  $("empty").firstChild.textContent = title;
  $("empty").lastChild.textContent = advice;
}

export function notify(message, bad = false) {
  const notice = make("p", { className: bad ? "bad" : "", onclick: () => notice.remove() }, message);
  $("notices").replaceChildren(...[...$("notices").querySelectorAll(".bad")].slice(-4), notice);
  setTimeout(() => notice.remove(), bad ? 12000 : 3000);
}

/** Have a button open a file input, and pass on what is chosen. */
export function onFiles(button, input, take) {
  button.onclick = () => input.click();
  input.onchange = () => {
    if (input.files.length) take([...input.files]);
    input.value = "";
  };
}
