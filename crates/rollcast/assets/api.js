// The one call to the server, and files on their way to it and from it.

/** @typedef {{message: string, hint?: string, place?: string, line?: number}} Problem */

/** Gives `{result}` or `{problem}`, or `{}` once `signal` has cancelled it. */
export async function ask(workspace, action, { signal, onProgress } = {}) {
  try {
    const body = JSON.stringify({ workspace, action });
    const headers = { "content-type": "application/json" };
    const response = await fetch("/api", { method: "POST", headers, body, signal });
    if (!response.ok) return { problem: { message: await response.text() } };
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unread = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = chunk.value.split("\n");
      lines[0] = unread + lines[0];
      unread = lines.pop();
      for (const line of lines.map((text) => JSON.parse(text))) {
        if (signal?.aborted) return {};
        if (!line.progress) return line;
        onProgress?.(line.progress);
      }
    }
  } catch (error) {
    if (signal?.aborted) return {};
    if (!(error instanceof TypeError)) throw error;
  }
  const hint = `start it again with \`rollcast ui --port ${location.port}\`; your edits are kept`;
  return { problem: { message: "rollcast does not answer", hint } };
}

/** Base64 makes files a third larger, and a request may have 32 MiB. */
export const MOST_BYTES = 20e6;

/** A file as the server takes it, which decides its encoding. @param {File} file */
export function upload(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, base64: reader.result.split(";base64,")[1] ?? "" });
    reader.onerror = () => reject(new Error(`\`${file.name}\` cannot be read; drop files, not folders`));
    reader.readAsDataURL(file);
  });
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name.split(/[\\/]/).pop() }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
