// The chat on a page of its own. A back end can send a customer here with `#thread=ID&token=TOKEN`.
import { fill, h } from "../common/dom.js";
import { messageOf } from "../common/http.js";
import { icon } from "../common/icons.js";
import { stored } from "../common/storage.js";
import { chatPanel } from "./panel.js";

/** @type {Stored<ChatOptions>} */
const given = stored("sessionStorage", "given");

/** Take the thread and its token out of the address, and say whether they were there. */
function takeLink() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  if (!fragment.has("token")) return false;
  given.set({ thread: fragment.get("thread"), token: fragment.get("token") });
  // Otherwise the token would be shared along with the address.
  history.replaceState(null, "", location.pathname);
  return true;
}

takeLink();
// A link that is opened in this same tab loads no new page.
addEventListener("hashchange", () => takeLink() && location.reload());

const main = document.body.appendChild(h("main"));
try {
  const { element, settings, enter } = await chatPanel(given.get() ?? {});
  const toConsole = h("a", { href: "console", target: "_blank" }, "Open the console", icon("handoff"));
  document.title = settings.name;
  fill(main, settings.trial && h("p.trial", h("span", "This is what a customer sees."), toConsole), element);
  enter();
} catch (error) {
  fill(main, h("p.trial", { role: "alert" }, messageOf(error), h("a", { href: "" }, "Try again")));
}
