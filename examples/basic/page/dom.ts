/** An element of `index.html`. */
export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

/** Makes an element. Strings become text nodes, so nothing that a model writes is ever markup. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const drawn = new WeakMap<Element, string>();

/** Redraws an element only when `key` changes, so that focus, clicks and selections survive a stream. */
export function draw(element: Element, key: unknown, children: () => (Node | string)[]): void {
  const signature = JSON.stringify([key]);
  if (drawn.get(element) === signature) return;
  drawn.set(element, signature);
  element.replaceChildren(...children());
}

/** Shows a line of text, or hides its element if there is none. */
export function showText(element: HTMLElement, text: string): void {
  element.textContent = text;
  element.hidden = !text;
}

/** Keeps the end of a growing element in view, unless the reader has scrolled away from it. */
export function keepingEndInView(element: Element, update: () => void): void {
  const wasAtEnd = element.scrollHeight - element.scrollTop - element.clientHeight < 40;
  update();
  if (wasAtEnd) element.scrollTop = element.scrollHeight;
}
