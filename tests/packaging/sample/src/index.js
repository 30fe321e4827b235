import { exercise } from "./exercise.js";

window.exercise = exercise;
