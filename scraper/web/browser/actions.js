// What steps do to elements, which are named by their numbers in the last numbered snapshot.
function (action, numbers, value) {
  const elements = numbers.map((number) => globalThis.elements[number]);
  const parentOf = (it) => it.assignedSlot ?? it.parentNode ?? it.host;
  const styleOf = (it) => it.ownerDocument.defaultView.getComputedStyle(it);
  const isVisible = (it) =>
    it.checkVisibility({ visibilityProperty: true, checkVisibilityCSS: true }) ||
    (it.isConnected && styleOf(it).display === "contents" && [...it.children].some(isVisible));
  const isEnabled = (it) => !it.closest(":disabled:not(fieldset), [aria-disabled=true]");
  const nameOf = (it) =>
    it.localName +
    (it.getAttribute("id") ? `#${it.getAttribute("id")}` : "") +
    [...it.classList].slice(0, 2).map((name) => `.${name}`).join("");
  const reveal = (it) =>
    it.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  const announce = (it, ...types) =>
    types.forEach((type) => it.dispatchEvent(new Event(type, { bubbles: true, composed: true })));

  function isWithin(node, ancestor) {
    while (node && node !== ancestor) node = parentOf(node);
    return Boolean(node);
  }

  // Gives what `use` gives for the first of the elements that a person could use.
  function withUsable(use, shown = isVisible) {
    const visible = elements.filter(shown);
    const enabled = visible.filter(isEnabled);
    if (!visible.length) return { problem: "it is hidden", isGone: true };
    if (!enabled.length) return { problem: "it is disabled", isGone: true, isDisabled: true };
    return use(enabled[0]);
  }

  // The middle of an element in the tab's viewport, or what would get a click there instead.
  function pointOf(element) {
    const boxes = [...element.getClientRects()];
    const box = boxes.find((it) => it.width && it.height);
    if (!box) return { problem: "it has no size" };
    let view = element.ownerDocument.defaultView;
    let x = (Math.max(box.left, 0) + Math.min(box.right, view.innerWidth)) / 2;
    let y = (Math.max(box.top, 0) + Math.min(box.bottom, view.innerHeight)) / 2;
    for (let target = element; ; view = view.parent) {
      const hit = target.getRootNode().elementFromPoint(x, y);
      if (!hit) return { problem: "it is out of view" };
      // A hit on slotted text is reported as its host.
      const isOwn = isWithin(hit, target) || (hit.shadowRoot && isWithin(target, hit));
      if (!isOwn) return { problem: `it is covered by \`${nameOf(hit)}\`` };
      if (!(target = view.frameElement)) return { x, y };
      const { left, top } = target.getBoundingClientRect();
      x += left + target.clientLeft + parseFloat(styleOf(target).paddingLeft);
      y += top + target.clientTop + parseFloat(styleOf(target).paddingTop);
    }
  }

  // A styled checkbox is often hidden, and its label takes the clicks.
  const facesOf = (it) => [it, ...(it.labels ?? [])].filter(isVisible);
  function aim(element) {
    let point;
    for (const face of facesOf(element)) {
      if ((point = pointOf(face)).problem) point = (reveal(face), pointOf(face));
      if (!point.problem) break;
    }
    return point;
  }

  function* everythingIn(root) {
    for (const it of [root, ...root.querySelectorAll("*")]) {
      if (it.nodeType === Node.ELEMENT_NODE) yield it;
      if (it.shadowRoot) yield* everythingIn(it.shadowRoot);
      if (it.localName === "iframe" && it.contentDocument) yield* everythingIn(it.contentDocument);
    }
  }
  const isScrollable = (it) =>
    it.scrollHeight > it.clientHeight + 1 &&
    it.clientHeight > 0 &&
    !it.matches("textarea, select") &&
    (it === it.ownerDocument.scrollingElement || /auto|scroll/.test(styleOf(it).overflowY));
  const endOf = (area) => area.scrollHeight - area.clientHeight;
  const scrolled = () => (numbers.length ? elements.find(isVisible) : document);
  // The areas that can scroll further, the innermost first.
  const unfinishedIn = (root) =>
    [...everythingIn(root)]
      .filter((it) => isScrollable(it) && it.scrollTop < endOf(it) - 1)
      .reverse();

  const actions = {
    point: () => withUsable(aim, (it) => facesOf(it).length),

    check: () =>
      withUsable(
        (it) => {
          const box = it.control ?? it;
          const state = box.matches("input") ? `${box.checked}` : box.getAttribute("aria-checked");
          return state === null ? { mistake: "it is not a checkbox" } : { isOn: state === "true" };
        },
        (it) => facesOf(it).length,
      ),

    // Selects the field's text, for typing to replace it.
    focus: () =>
      withUsable((it) => {
        const isField = it.matches(
          "textarea, input:not([type=checkbox], [type=radio], [type=file], [type=submit], [type=button])",
        );
        if (!isField && !it.isContentEditable) return { mistake: "it is not a text field" };
        if (it.readOnly) return { problem: "it is read-only" };
        it.focus();
        if (it.getRootNode().activeElement !== it) return { problem: "it cannot get the focus" };
        if (isField) it.select();
        else it.ownerDocument.getSelection().selectAllChildren(it);
        if (value.isSecret) it.style.setProperty("-webkit-text-security", "disc", "important");
        // These are set with a picker, and take no typed text.
        if (!/^(date|time|datetime-local|month|week|color|range)$/.test(it.type)) return {};
        it.value = value.text;
        announce(it, "input", "change");
        if (it.value === value.text.toLowerCase() || it.value === value.text) return { isSet: true };
        return { mistake: `the text does not fit a field of type ${it.type}` };
      }),

    select: () =>
      withUsable((it) => {
        if (it.localName !== "select") return { mistake: "it is not a `select`" };
        if (value.length > 1 && !it.multiple) return { mistake: "it takes only one option" };
        const options = [...it.options].filter(isEnabled);
        const chosen = value.map(
          (text) =>
            options.find((option) => option.value === text) ??
            options.find((option) => option.label.trim() === text),
        );
        if (chosen.includes(undefined)) return { problem: "it has no such option" };
        for (const option of it.options) option.selected = chosen.includes(option);
        announce(it, "input", "change");
        return {};
      }),

    shown() {
      const isNeverShown = (it) => it.matches("head *, script, template, option, [type=hidden]");
      const isShown = elements.some((it) => isNeverShown(it) || isVisible(it));
      return isShown ? {} : { problem: "it is hidden", isGone: true };
    },

    hasMore: () => (scrolled() && unfinishedIn(scrolled()).length ? { hasMore: true } : {}),

    // Notes where each area that scrolls ends now.
    findAreas() {
      const root = scrolled();
      if (!root) return { problem: "it is hidden", isGone: true };
      const unfinished = unfinishedIn(root);
      globalThis.areas = unfinished.map((it) => [it, endOf(it)]);
      if (root !== document) root.scrollIntoView({ block: "nearest", behavior: "instant" });
      // A page that is too short to scroll may still be waiting for the event.
      if (!unfinished.length) announce(root, "scroll");
      return {};
    },

    // One screen at a time, since a list may load only the rows that come into view.
    scrollOn() {
      for (const areas = globalThis.areas ?? []; areas.length; areas.shift()) {
        const [area, end] = areas[0];
        const before = area.scrollTop;
        if (area !== document.scrollingElement) {
          const box = area.ownerDocument.defaultView?.frameElement ?? area;
          box.scrollIntoView({ block: "nearest", behavior: "instant" });
        }
        area.scrollTo({ top: Math.min(end, before + area.clientHeight), behavior: "instant" });
        if (area.scrollTop > before) return true;
      }
      return false;
    },

    conceal: () =>
      elements.forEach((it) => it.style?.setProperty("-webkit-text-security", "disc", "important")),
  };
  return actions[action]();
}
