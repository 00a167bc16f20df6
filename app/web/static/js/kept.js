// What outlasts a reload. It is in sessionStorage, so it is this tab's own, and is gone when the tab closes.

const LARGEST_FILE = 2 * 2 ** 20; // bytes, which as text take half of the room that a browser gives

export const kept = (key) => JSON.parse(sessionStorage.getItem(`fitline-${key}`));

export function keep(key, value) {
  try {
    sessionStorage.setItem(`fitline-${key}`, JSON.stringify(value));
  } catch {
    sessionStorage.removeItem(`fitline-${key}`); // there is no room, and an older value would mislead
  }
}

export const stampOf = ({ name, size, lastModified }) => `${name} ${size} ${lastModified}`;

/** Of a large file, only the name. */
export function keepFile(file) {
  const about = { name: file.name, lastModified: file.lastModified, stamp: stampOf(file) };
  keep("file", about);
  if (file.size > LARGEST_FILE) return;
  const reader = new FileReader();
  reader.onload = () => {
    const isStillChosen = kept("file")?.stamp === about.stamp;
    if (isStillChosen) keep("file", { ...about, base64: reader.result.split(",").at(-1) });
  };
  reader.readAsDataURL(file);
}

export function keptFile() {
  const { name, lastModified, base64 } = kept("file") ?? {};
  if (!base64) return null;
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new File([bytes], name, { lastModified });
}
