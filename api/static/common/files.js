// Draws a message's files, and takes new ones by a pick, a paste or a drop.
//
// A picture is painted on a canvas. That needs no `img-src` from a host page, and gives no file an address to run at.
import { h, redraw } from "./dom.js";
import { icon, iconButton } from "./icons.js";
import { openReader } from "./reader.js";

const MAX_BYTES = 10 * 2 ** 20;
const MAX_FILES = 10;
const THUMBNAIL_WIDTH = 272; // It is shown at half of this.

/** @type {(response: Response, name: string) => Promise<void>} */
export async function saveAs(response, name) {
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @type {(file: Schema["Attachment"], source: FileSource, width?: number) => HTMLElement} */
function picture({ id, name }, source, width) {
  const canvas = h("canvas", { role: "img", "aria-label": name });
  async function paint() {
    const response = await source.read(`${id}?preview=true`);
    const bitmap = await createImageBitmap(await response.blob(), { resizeWidth: width, resizeQuality: "high" });
    canvas.width = bitmap.width;
    canvas.height = bitmap.height;
    canvas.getContext("2d")?.drawImage(bitmap, 0, 0);
  }
  paint().catch(() => canvas.replaceWith(name));
  return canvas;
}

/** @type {(file: Schema["Attachment"], source: FileSource) => HTMLElement} */
function fileButton(file, source) {
  const save = () => source.read(file.id).then((response) => saveAs(response, file.name), source.onFailure);
  if (!file.picture) {
    const size = file.size < 1e6 ? `${Math.ceil(file.size / 1e3)} kB` : `${(file.size / 1e6).toFixed(1)} MB`;
    return h("button.file", { type: "button", onclick: save }, icon("clip"), h("bdi", file.name), h("small", size));
  }
  const thumbnail = h("button.thumbnail", { type: "button", title: file.name }, picture(file, source, THUMBNAIL_WIDTH));
  thumbnail.addEventListener("click", () => {
    const saveButton = iconButton("download", source.say("download"), save);
    openReader(thumbnail, file.name, source.say("close"), h(".picture", picture(file, source)), saveButton);
  });
  return thumbnail;
}

/** @type {(files: Schema["Attachment"][] | undefined, source: FileSource) => Child} */
export function fileList(files = [], source) {
  const buttons = files.map((file) => fileButton(file, source));
  return files.length > 0 && h(".files", buttons);
}

/**
 * Make the files of a message that is being written, and the button that picks more. Each is uploaded at once.
 * @param {FileSource} source
 * @param {FileDraft} draft
 */
export function fileTray(source, draft) {
  const element = h(".files.tray");
  const picker = h("input", { type: "file", multiple: true, hidden: true });
  picker.addEventListener("change", () => take(picker.files));
  const button = iconButton("clip", source.say("attach"), () => picker.click());
  /** The uploads that are on their way. @type {Map<Promise<boolean>, string>} */
  const uploads = new Map();

  /** @param {FileList | null | undefined} files */
  function take(files) {
    for (const file of files ?? []) {
      const isOverLimit = file.size > MAX_BYTES || draft.files().length + uploads.size >= MAX_FILES;
      const form = new FormData();
      form.append("file", file);
      const sent = isOverLimit ? Promise.reject(new Error(source.say("too_large"))) : draft.upload(form);
      const upload = sent.then(
        () => true,
        (error) => {
          source.onFailure(error);
          return false;
        },
      );
      if (!isOverLimit) uploads.set(upload, file.name);
      upload.then(() => {
        uploads.delete(upload);
        update();
      });
    }
    picker.value = "";
    update();
  }

  /** @param {{ file: Schema["Attachment"] } | { name: string }} item */
  function draw(item) {
    if ("name" in item) return h("span.file", { "aria-busy": true }, icon("clip"), h("bdi", `${item.name}…`));
    const remove = iconButton("close", `${source.say("remove")}: ${item.file.name}`, () => draft.remove(item.file.id));
    return h("span", fileButton(item.file, source), remove);
  }

  function update() {
    const onTheirWay = [...uploads.values()].map((name, place) => ({ name, place }));
    redraw(element, [...draft.files().map((file) => ({ file })), ...onTheirWay], draw);
  }

  /** Take the files that are pasted or dropped anywhere in an element. @param {HTMLElement} area */
  function watch(area) {
    /** @type {(event: Event, data: DataTransfer | null) => void} */
    function takeFrom(event, data) {
      if (!data?.files.length || !button.checkVisibility()) return;
      event.preventDefault();
      take(data.files);
    }
    area.addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
    area.addEventListener("drop", (event) => {
      if (event.dataTransfer?.files.length) event.preventDefault(); // Or the browser would leave the page for the file.
      takeFrom(event, event.dataTransfer);
    });
    area.addEventListener("paste", (event) => {
      // Text that is copied from a spreadsheet comes with a picture of itself.
      if (!event.clipboardData?.types.includes("text/plain")) takeFrom(event, event.clipboardData);
    });
  }

  /** Wait for the uploads that are on their way, and say whether all of them arrived. */
  const allArrive = async () => (await Promise.all(uploads.keys())).every(Boolean);

  return { element, button, picker, update, watch, allArrive };
}
