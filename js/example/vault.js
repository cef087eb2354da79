// Keeps the keys in this browser's IndexedDB, so that the server key is made and uploaded once.

import { SecretKey, ServerKey } from "./whorl/index.js";

/**
 * @template T
 * @param {(store: IDBObjectStore) => IDBRequest<T>} work
 * @returns {Promise<T>}
 */
function withStore(work) {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open("whorl");
    opening.onupgradeneeded = () => opening.result.createObjectStore("keys");
    opening.onerror = () => reject(opening.error);
    opening.onsuccess = () => {
      const transaction = opening.result.transaction("keys", "readwrite");
      const request = work(transaction.objectStore("keys"));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => reject(transaction.error);
      opening.result.close();
    };
  });
}

/** @returns {Promise<import("./whorl/index.js").Keys | undefined>} */
export async function loadKeys() {
  const files = await withStore((store) => store.get("mine"));
  return files && { secret: SecretKey.fromBytes(files.secret), server: ServerKey.fromBytes(files.server) };
}

/** @param {import("./whorl/index.js").Keys} keys */
export function saveKeys({ secret, server }) {
  return withStore((store) => store.put({ secret: secret.toBytes(), server: server.toBytes() }, "mine"));
}

export function deleteKeys() {
  return withStore((store) => store.delete("mine"));
}
