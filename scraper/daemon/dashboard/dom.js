// Views describe elements with `h`, and `patch` changes only what differs, so focus and scroll stay.
// A string is always a text node: nothing here parses markup.

const SVG = "http://www.w3.org/2000/svg";
const descriptions = new WeakMap();

/** `selector` is a tag with any classes, as in `td.number`. `key` keeps an element as lists shift. */
export function h(selector, { key, ...attributes } = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  attributes.class = [...classes, attributes.class].filter(Boolean).join(" ") || null;
  return { tag, key, attributes, children };
}

export function patch(parent, ...children) {
  const unused = new Map();
  for (const node of parent.childNodes) unused.set(descriptions.get(node)?.identity ?? node, node);
  const wanted = identify(children).map((description) => {
    const node = unused.get(description.identity) ?? create(parent, description);
    unused.delete(description.identity);
    return [node, description];
  });
  for (const node of unused.values()) node.remove();
  let next = parent.firstChild;
  for (const [node, description] of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    update(node, description);
  }
}

/** Siblings are told apart by tag and key, and then by their order. */
function identify(children) {
  const seen = new Map();
  return children
    .flat(Infinity)
    .filter((child) => child != null && child !== false)
    .map((child) => {
      const description = typeof child === "object" ? child : { text: String(child) };
      const name = `${description.tag} ${description.key}`;
      seen.set(name, (seen.get(name) ?? 0) + 1);
      return { ...description, identity: `${name} ${seen.get(name)}` };
    });
}

function create(parent, { tag }) {
  if (!tag) return document.createTextNode("");
  return document.createElementNS(tag === "svg" ? SVG : parent.namespaceURI, tag);
}

function update(node, description) {
  const before = descriptions.get(node)?.attributes ?? {};
  const { tag, text, attributes, children } = description;
  descriptions.set(node, description);
  if (!tag) {
    if (node.data !== text) node.data = text;
    return;
  }
  for (const name of Object.keys({ ...before, ...attributes })) {
    const value = attributes[name];
    // The attribute is only what a field begins with.
    if (name === "value" && node.value !== value) node.value = value;
    if (name === "value" || value === before[name]) continue;
    if (name.startsWith("on")) node[name] = value ?? null;
    else if (value == null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  // A feed drops its oldest entries, so it has to stand still for whoever is reading them.
  if (node.classList.contains("feed") && node.toggleAttribute("data-paused", isRead(node))) return;
  patch(node, children);
}

function isRead(element) {
  const selection = getSelection();
  return (
    element.scrollTop > 0 || (!selection.isCollapsed && element.contains(selection.anchorNode))
  );
}
