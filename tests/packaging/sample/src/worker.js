import { answer } from "./answer.js";

export { VibyChat, VibyUser } from "viby-edge/worker";

export default { fetch: answer };
