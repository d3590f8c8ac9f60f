// The unsent message of this tab. Its text is in sessionStorage; its files, which are too large for that, in IndexedDB.

import { uuid } from "./api.js";

const WEEK = 7 * 24 * 3600 * 1000;

const answer = (request) =>
  new Promise((resolve, reject) => Object.assign(request, { onsuccess: () => resolve(request.result), onerror: reject }));

const opening = indexedDB.open("turnlog");
opening.onupgradeneeded = () => opening.result.createObjectStore("files");
const database = await answer(opening).catch(() => null); // some private windows have none
if (database) database.onversionchange = () => location.reload(); // another tab is signing out

const files = () => database?.transaction("files", "readwrite").objectStore("files");

// Keys start with the time, so this drops what closed tabs have left behind.
files()?.delete(IDBKeyRange.upperBound(`${Date.now() - WEEK}`));

export const asFile = ({ name, mimeType, data }) =>
  new File([Uint8Array.from(atob(data), (character) => character.charCodeAt(0))], name, { type: mimeType });

export class Draft {
  static async load(agent) {
    const draft = Object.assign(new Draft(), { name: `draft:${agent}`, text: "", files: [], requestId: uuid() });
    Object.assign(draft, JSON.parse(sessionStorage.getItem(draft.name)));
    if (draft.key && database) draft.files = (await answer(files().get(draft.key))) ?? [];
    return draft;
  }

  // The request id changes with the content, so that sending the same draft twice runs it once.
  setText(text) {
    Object.assign(this, { text, requestId: uuid() });
    try {
      sessionStorage.setItem(this.name, JSON.stringify({ text, key: this.key, requestId: this.requestId }));
    } catch {
      // Too long to keep. It is still on the page.
    }
  }

  async setFiles(chosen) {
    if (this.key) files()?.delete(this.key);
    Object.assign(this, { files: chosen, key: chosen.length ? `${Date.now()}:${uuid()}` : undefined });
    this.setText(this.text);
    if (this.key && database) await answer(files().put(chosen, this.key));
  }

  attachments() {
    const encoded = (file) =>
      new Promise((resolve, reject) => {
        const reader = Object.assign(new FileReader(), { onerror: () => reject(new Error(`Attach ${file.name} again.`)) });
        reader.onload = () => resolve({ name: file.name, mimeType: file.type, data: reader.result.split(",")[1] ?? "" });
        reader.readAsDataURL(file);
      });
    return Promise.all(this.files.map(encoded));
  }
}
