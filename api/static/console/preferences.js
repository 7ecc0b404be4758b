// What each operator has chosen at this browser: their queues, notifications and keys.
import { storedForMe } from "./session.js";

/** @type {Preferences} */
const DEFAULTS = { hiddenQueues: [], notifies: false, usesKeys: true };

/** @returns {Stored<Preferences>} */
export const keptPreferences = () => storedForMe("localStorage", "preferences");

/** @returns {Preferences} */
export const preferences = () => ({ ...DEFAULTS, ...keptPreferences().get() });
