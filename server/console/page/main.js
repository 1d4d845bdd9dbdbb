// Signs the user in, and then shows the page that the address names.

import { ClusterPage } from "./cluster-page.js";
import { byId, showMessage } from "./dom.js";
import { QueryPage } from "./query-page.js";
import { Server } from "./server.js";
import { keptInBrowser, keptInTab } from "./storage.js";

// It follows the system until the user chooses.
function setUpTheme() {
  const root = document.documentElement.dataset;
  root.theme = keptInBrowser.get("theme", "system");
  byId("theme").addEventListener("click", () => {
    const isDark = root.theme === "system" ? matchMedia("(prefers-color-scheme: dark)").matches : root.theme === "dark";
    root.theme = isDark ? "light" : "dark";
    keptInBrowser.set("theme", root.theme);
  });
}

function showPage(pages) {
  const name = location.hash === "#cluster" ? "#cluster" : "#query";
  for (const link of document.querySelectorAll(".tabs a")) link.ariaCurrent = link.hash === name ? "page" : null;
  for (const [hash, page] of Object.entries(pages)) page.element.hidden = hash !== name;
  pages[name].onShown();
}

async function signIn(user, password) {
  const server = new Server(user || "default", password);
  const [identity] = await server.ask("SELECT currentUser() AS user, hostName() AS node");
  keptInTab.set("asksToSignIn", user !== "");
  byId("sign-in").remove();
  byId("app").hidden = false;
  byId("identity").textContent = `${identity.user} on ${identity.node}`;
  document.title = `${identity.node} · Varve`;

  const pages = { "#query": new QueryPage(server, identity.user), "#cluster": new ClusterPage(server) };
  window.addEventListener("hashchange", () => showPage(pages));
  showPage(pages);
}

function askToSignIn() {
  const form = byId("sign-in");
  const { user, password } = form.elements;
  form.hidden = false;
  user.focus();
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    form.inert = true;
    try {
      await signIn(user.value, password.value);
    } catch (error) {
      const isRefused = ["REQUIRED_PASSWORD", "AUTHENTICATION_FAILED"].includes(error.code);
      showMessage(byId("sign-in-failure"), isRefused ? "The user or the password is wrong." : error.message);
      form.inert = false;
      password.select();
    }
  });
}

setUpTheme();
byId("sign-out").addEventListener("click", () => {
  keptInTab.set("asksToSignIn", true);
  location.reload();
});

// A server whose default user has no password opens at once.
if (keptInTab.get("asksToSignIn", false)) askToSignIn();
else signIn("", "").catch(askToSignIn);
