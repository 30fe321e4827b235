export { answer as GET } from "../../src/answer.js";
