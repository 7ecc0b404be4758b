// The script that a company's site embeds. It hands its tag's settings to the modules that make up the widget.
// A second copy of the tag does nothing.
if (!window.deskgraph?.signOut) {
  const { src, dataset } = /** @type {HTMLScriptElement} */ (document.currentScript);
  const widget = import(new URL("static/chat/launcher.js", src).href).then(({ launch }) => launch(dataset));
  window.deskgraph = { signOut: async () => (await widget).signOut() };
}
