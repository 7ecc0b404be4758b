// The dialog in which an operator picks their queues, and turns notifications and keys on or off.
import { h, titled } from "../common/dom.js";
import { keyList } from "./keys.js";
import { reconnect } from "./live.js";
import { ask } from "./parts.js";
import { keptPreferences, preferences } from "./preferences.js";
import { me } from "./session.js";

/** @type {(name: string, isChecked: boolean, label: string, remark?: string) => HTMLElement} */
function checkbox(name, isChecked, label, remark) {
  const box = h("input", { type: "checkbox", name, checked: isChecked });
  return h("label.choice", box, h("span", label, remark && h("small", remark)));
}

export function showSettings() {
  const { hiddenQueues, notifies, usesKeys } = preferences();
  const queues = me.queues.map(({ name, description }) =>
    checkbox(`queue ${name}`, !hiddenQueues.includes(name), titled(name), description),
  );
  const hasQueues = queues.length > 1;
  const content = [
    hasQueues && h("fieldset.stack", h("legend", "Your queues"), queues),
    checkbox("notifies", notifies, "Desktop notifications", "For new messages, while you are in another window."),
    checkbox("usesKeys", usesKeys, "Keys for common actions"),
    keyList(),
  ];
  ask("Your settings", content, "Save", async (values) => {
    const hidden = hasQueues ? me.queues.map(({ name }) => name).filter((name) => !values[`queue ${name}`]) : [];
    if (hidden.length === me.queues.length) throw new Error("Pick at least one queue.");
    if (values.notifies && (await window.Notification?.requestPermission()) !== "granted") {
      throw new Error("The browser allows no notifications here. They need HTTPS, and this site's permission.");
    }
    const switches = { notifies: Boolean(values.notifies), usesKeys: Boolean(values.usesKeys) };
    keptPreferences().set({ hiddenQueues: hidden, ...switches });
    reconnect();
  });
}
