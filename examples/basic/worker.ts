// The whole production Worker. With no options, it reads its auth, model and allowed origins from
// the VIBY_* variables and secrets, and refuses every request until auth is set up.

import { createVibyWorker } from "viby-edge/worker";

export { VibyChat, VibyUser } from "viby-edge/worker";

export default createVibyWorker();
