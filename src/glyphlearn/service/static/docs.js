// Show each operation of openapi.json, with a form that tries it.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function table(caption, rows) {
  const row = ([head, ...cells]) =>
    element("tr", {}, element("th", { scope: "row" }, head), ...cells.map((cell) => element("td", {}, cell)));
  return rows.length ? element("table", {}, element("caption", {}, caption), ...rows.map(row)) : "";
}

function field({ name, schema }) {
  const { type } = schema.anyOf?.[0] ?? schema;
  const kinds = { boolean: { type: "checkbox", value: "true" }, number: { type, step: "any" } };
  return element("input", { name, ariaLabel: name, ...kinds[type] });
}

function operation(path, method, { description, parameters = [], requestBody, responses }) {
  const file = element("input", { type: "file", required: true, ariaLabel: "image" });
  const answer = element("pre", { ariaLive: "polite" });
  const form = element(
    "form",
    {},
    table("Body", requestBody ? [["image", requestBody.description, file]] : []),
    table("Query", parameters.map((each) => [each.name, each.description, field(each)])),
    element("button", {}, "Send"),
  );
  form.onsubmit = async (event) => {
    event.preventDefault();
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    try {
      const response = await fetch(`.${path}?${query}`, { method, body: file.files[0] });
      answer.textContent = `${response.status}\n${await response.text()}`;
    } catch {
      answer.textContent = "The server does not answer.";
    }
  };
  const statuses = Object.entries(responses).map(([status, each]) => [status, each.description]);
  const heading = element("h2", {}, `${method.toUpperCase()} ${path}`);
  return element("section", {}, heading, element("p", {}, description), form, answer, table("Statuses", statuses));
}

const { paths } = await (await fetch("openapi.json")).json();
for (const [path, methods] of Object.entries(paths)) {
  for (const [method, details] of Object.entries(methods)) {
    document.querySelector("main").append(operation(path, method, details));
  }
}
