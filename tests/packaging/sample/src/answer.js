import { exercise } from "./exercise.js";

export async function answer(request) {
  const baseUrl = new URL(request.url).searchParams.get("baseUrl");
  return Response.json(await exercise(baseUrl).catch((error) => `${error}`));
}
