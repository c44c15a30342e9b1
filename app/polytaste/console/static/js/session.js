// What every view needs to know: what the key allows, which models are served, and which one is chosen.

import { key, send } from "./api.js";

const MODELS = { path: "v1/models" };
const ADMIN_PROBE = { path: "v1/admin/jobs", query: { n: 1 } };

export const session = {
  /** "locked" (a key is needed), "open" (the demo's reads), "api" or "admin". Null until it is known. */
  access: null,
  models: [],
  algorithms: [],
  chosen: "default",
  get model() {
    return this.models.find((model) => model.name === this.chosen) ?? this.models[0];
  },
};

let listener;
let asked = 0;

export function onChange(callback) {
  listener = callback;
}

export function chooseModel(name) {
  update({ chosen: name });
}

export async function refresh() {
  const turn = ++asked;
  const bearer = key.get();
  try {
    const served = await send(MODELS);
    const known = ["api", "admin"].includes(session.access);
    const access = !bearer ? "open" : known ? session.access : await accessOf(bearer);
    if (turn === asked) update({ ...served, access });
  } catch (error) {
    if (error.status !== 401) throw error;
    if (turn !== asked) return;
    // The key was rotated, or belongs to an earlier demo whose successor needs none for reading.
    if (bearer) return signOut();
    update({ access: "locked", models: [] });
  }
}

/** "api" or "admin". A key that is neither is an error with status 401. */
export async function accessOf(bearer) {
  try {
    await send(ADMIN_PROBE, { bearer });
    return "admin";
  } catch (error) {
    if (error.status === 403) return "api";
    throw error;
  }
}

export async function signIn(bearer, access) {
  const served = await send(MODELS, { bearer });
  asked++;
  key.set(bearer);
  update({ ...served, access });
}

export function signOut() {
  key.forget();
  return refresh();
}

function update(changes) {
  const before = JSON.stringify(session);
  Object.assign(session, changes);
  if (JSON.stringify(session) !== before) listener();
}
