// The document as HTML, with open shadow roots and same-origin frames written out in place.
// With a `numbering` attribute, each element gets its index in `elements`, for actions.js.
function (maxLength, numbering) {
  const EMPTY = /^(area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr)$/;
  const VERBATIM = /^(script|style|template|noscript|iframe|noembed|noframes|xmp)$/;
  const LINKS = /^(href|src|action|formaction|poster)$/;
  const parts = [];
  const elements = [];
  const escape = (text) => text.replace(/[&<>"]/g, (it) => `&#${it.charCodeAt(0)};`);

  // A field outside its form's element gets `form=`, or the HTML would not show where it belongs.
  document.querySelectorAll(":is(input, button, select, textarea):not([form])").forEach((it, n) => {
    if (!it.form || it.form === it.closest("form")) return;
    if (!it.form.getAttribute("id")) it.form.setAttribute("id", `scraper-form-${n}`);
    const id = it.form.getAttribute("id");
    if (document.getElementById(id) === it.form) it.setAttribute("form", id);
  });

  function childrenOf(element) {
    if (element.shadowRoot) {
      // Elements that no slot shows are kept, since they often hold the component's data.
      const unshown = [...element.children].filter((it) => !it.assignedSlot);
      const own = [...element.shadowRoot.childNodes].filter((it) => it.localName !== "style");
      return [...own, ...unshown];
    }
    const assigned = element.localName === "slot" ? element.assignedNodes?.() : null;
    return assigned?.length ? assigned : element.childNodes;
  }

  function attribute(element, name) {
    let value = element.getAttribute(name);
    // A frame's links are relative to the frame.
    if (element.ownerDocument !== document && LINKS.test(name)) {
      try {
        value = new URL(value, element.baseURI).href;
      } catch {}
    }
    return ` ${name}="${escape(value)}"`;
  }

  function write(node) {
    if (node.nodeType === Node.TEXT_NODE) parts.push(escape(node.data));
    if (node.nodeType === Node.COMMENT_NODE) parts.push(`<!--${node.data}-->`);
    if (node.nodeType !== Node.ELEMENT_NODE) return;
    const tag = node.localName;
    const number = numbering ? ` ${numbering}="${elements.push(node) - 1}"` : "";
    const attributes = node.getAttributeNames().map((name) => attribute(node, name));
    parts.push(`<${tag}${number}${attributes.join("")}>`);
    if (EMPTY.test(tag)) return;
    if (VERBATIM.test(tag)) parts.push(node.innerHTML);
    else for (const child of childrenOf(node)) write(child);
    parts.push(`</${tag}>`);
    // A parser takes what is inside an iframe for text, so the content has to follow it.
    const body = tag === "iframe" && node.contentDocument?.body;
    if (body && body.firstChild) {
      parts.push("<frame-content>");
      body.childNodes.forEach(write);
      parts.push("</frame-content>");
    }
  }

  function storage() {
    try {
      return Object.entries(localStorage).filter((item) => item.every((it) => it.isWellFormed()));
    } catch {
      return null; // A sandboxed document has none.
    }
  }

  const isPlain = () =>
    !Array.prototype.some.call(
      document.getElementsByTagName("*"),
      (it) => it.shadowRoot || it.localName === "iframe",
    );
  const root = document.documentElement;
  if (root && !numbering && isPlain()) parts.push(root.outerHTML);
  else if (root) write(root);
  if (numbering) globalThis.elements = elements;
  const html = (document.doctype ? "<!doctype html>" : "") + parts.join("");
  return [document.readyState, location.href, html.slice(0, maxLength).toWellFormed(), storage()];
}
