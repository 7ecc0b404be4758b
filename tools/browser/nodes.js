// Small questions about a document's nodes, which the other scripts in this folder share.

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} FormField */

/** Return the helpers that tell nodes apart, walk up from them, and tidy their text. */
function nodeHelpers() {
  // Format characters, private-use characters and variation selectors print nothing.
  const UNPRINTED = /[\p{Cf}\p{Co}\u{E0100}-\u{E01EF}]/gu;

  // These do not use `instanceof`, which fails for a node that was made in another frame.
  /** @type {(node: Node) => node is Text} */
  const isText = (node) => node.nodeType === Node.TEXT_NODE;
  /** @type {(node: Node) => node is Element} */
  const isElement = (node) => node.nodeType === Node.ELEMENT_NODE;
  /** @type {(element: Element) => element is FormField} */
  const isField = (element) => element.matches("input, textarea, select");
  /** @type {(element: Element) => element is HTMLSelectElement} */
  const isSelect = (element) => element.matches("select");
  /** @type {(element: Element) => element is HTMLLabelElement} */
  const isLabel = (element) => element.matches("label");
  /** @type {(element: Element | undefined) => boolean} */
  const isEditable = (element) => Boolean(element && "isContentEditable" in element && element.isContentEditable);

  /**
   * Return the element that a node is drawn in, across slots and shadow roots.
   * @type {(node: Element | Text) => Element | undefined}
   */
  const parent = (node) =>
    node.assignedSlot ?? node.parentElement ?? /** @type {ShadowRoot} */ (node.getRootNode()).host;
  /** @type {(element: Element | undefined) => Element[]} */
  const withAncestors = (element) => (element ? [element, ...withAncestors(parent(element))] : []);
  /** @param {string} text */
  const tidy = (text) => text.replace(UNPRINTED, "").replace(/\s+/g, " ");
  /** @param {Element} element */
  const style = (element) => getComputedStyle(element);

  return { isText, isElement, isField, isSelect, isLabel, isEditable, parent, withAncestors, tidy, style };
}
