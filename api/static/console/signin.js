// Signing in, which a server with no key does not ask for, and the account dialog.
import { fill, h } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { ask, empty, field } from "./parts.js";
import { identify, me, savedKey, savedName, signOut } from "./session.js";

const nameInput = (value) => h("input", { name: "name", value, required: true, maxlength: 60, pattern: ".*\\S.*" });

/** Resolves once the desk knows who this is. */
export async function signIn() {
  try {
    return await identify(savedKey.get());
  } catch (failure) {
    if (!failure.mayPass) return new Promise(showForm);
    const again = h("a", { href: "", onclick: () => location.reload() }, "Try again");
    fill(document.body, h("main.door", empty("alert", failure.message, again)));
    return new Promise(() => {});
  }
}

function showForm(done) {
  const key = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const name = nameInput(savedName.get());
  const nameField = h(".stack", { hidden: true });
  const problem = h("p.problem", { role: "alert" });

  async function onsubmit(event) {
    event.preventDefault();
    const secret = key.value.trim();
    try {
      if (!/^[ -~]+$/.test(secret)) throw new Error("The key is not this desk's.");
      await identify(secret);
    } catch (failure) {
      return fill(problem, failure.message);
    }
    fill(problem);
    if (!me.operator && nameField.hidden) {
      fill(nameField, field("Your name, as customers will see it", name)).hidden = false;
      return name.focus();
    }
    if (!me.operator) savedName.set((me.name = name.value.trim()));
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

export function showAccount() {
  if (me.operator)
    return ask(`Signed in as ${me.name}`, h("p.muted", "The threads that you hold stay yours."), "Sign out", signOut);
  const leave = savedKey.get() && h("button.link", { type: "button", onclick: signOut }, "Sign out");
  ask("Your name", [field("Customers and colleagues see it", nameInput(me.name)), leave], "Save", ({ name }) => {
    savedName.set(name.trim());
    location.reload();
  });
}
