"use client";

import { useEffect } from "react";
import { exercise } from "../src/exercise.js";

export default function Page() {
  useEffect(() => {
    window.exercise = exercise;
  }, []);
  return <title>Next.js</title>;
}
