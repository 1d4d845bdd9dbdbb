// What the browser keeps between visits. Where it refuses, the console works on and remembers nothing.

function store(area) {
  return {
    get(name, fallback) {
      try {
        return JSON.parse(window[area].getItem(`varve.${name}`)) ?? fallback;
      } catch {
        return fallback;
      }
    },
    set(name, value) {
      try {
        window[area].setItem(`varve.${name}`, JSON.stringify(value));
      } catch {
        // Storage is full, or turned off.
      }
    },
  };
}

export const keptInBrowser = store("localStorage");
export const keptInTab = store("sessionStorage");
