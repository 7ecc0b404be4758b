// The script that a company's site embeds. It hands its tag's settings to the modules that make up the widget.
{
  const { src, dataset } = /** @type {HTMLScriptElement} */ (document.currentScript);
  import(new URL("static/chat/launcher.js", src).href).then(({ launch }) => launch(dataset));
}
