// The sign-in form and the account dialog. A server with no key does not ask anyone to sign in.
import { fill, h } from "../common/dom.js";
import { isTemporary, messageOf } from "../common/http.js";
import { icon } from "../common/icons.js";
import { ask, empty, field } from "./parts.js";
import { identify, me, savedKey, savedName, signOut } from "./session.js";

/** @param {string | null} value */
const nameInput = (value) => h("input", { name: "name", value, required: true, maxlength: 60, pattern: ".*\\S.*" });

/** Wait until the desk knows who this is. @returns {Promise<void>} */
export async function signIn() {
  try {
    return await identify(savedKey.get());
  } catch (error) {
    if (!isTemporary(error)) return new Promise(showForm);
    const again = h("a", { href: "", onclick: () => location.reload() }, "Try again");
    fill(document.body, h("main.door", empty("alert", messageOf(error), again)));
    // The console must not start, so this promise never settles.
    return new Promise(() => {});
  }
}

/** @param {() => void} done */
function showForm(done) {
  const key = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const name = nameInput(savedName.get());
  const nameField = h(".stack", { hidden: true });
  const problem = h("p.problem", { role: "alert" });

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    const secret = key.value.trim();
    try {
      // Every key is printable ASCII, and the browser would refuse some other characters in a header.
      if (!/^[ -~]+$/.test(secret)) throw new Error("The key is not this desk's.");
      await identify(secret);
    } catch (error) {
      return fill(problem, messageOf(error));
    }
    fill(problem);
    if (!me.operator && nameField.hidden) {
      fill(nameField, field("Your name, as customers will see it", name));
      nameField.hidden = false;
      return name.focus();
    }
    if (!me.operator) {
      me.name = name.value.trim();
      savedName.set(me.name);
    }
    savedKey.set(secret);
    done();
  }

  const hint = h("p.muted", "An administrator makes a key with ", h("code", "deskgraph operators add NAME"), ".");
  const top = [h("span.mark", icon("chat")), h("h1", "Sign in to the console")];
  const submit = h("button.button.primary", "Sign in");
  const form = h("form.card.stack", { onsubmit }, top, field("Your key", key), nameField, problem, submit, hint);
  fill(document.body, h("main.door", form));
  key.focus();
}

/** Open the dialog in which an operator signs out, or a user of the API key changes their name. */
export function showAccount() {
  if (me.operator) {
    ask(`Signed in as ${me.name}`, h("p.muted", "The threads that you hold stay yours."), "Sign out", signOut);
    return;
  }
  const leave = savedKey.get() && h("button.link", { type: "button", onclick: signOut }, "Sign out");
  ask("Your name", [field("Customers and colleagues see it", nameInput(me.name)), leave], "Save", ({ name }) => {
    savedName.set(name.trim());
    location.reload();
  });
}
