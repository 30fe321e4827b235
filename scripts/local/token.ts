import { type JWTPayload, SignJWT } from "jose";

export interface TokenOptions {
  /** The Worker's `VIBY_JWT_SECRET`. */
  secret: string;
  tenantId: string;
  userId: string;
  /** An hour by default. A negative value makes a token that has expired. */
  ttlSeconds?: number;
  /** Further claims, such as `iss` and `aud`. */
  claims?: JWTPayload;
}

/** Signs a bearer token that the Worker's built-in auth accepts. */
export function signToken({ secret, tenantId, userId, ttlSeconds = 3600, claims }: TokenOptions): Promise<string> {
  return new SignJWT({ ...claims, tenant: tenantId })
    .setProtectedHeader({ alg: "HS256", typ: "JWT" })
    .setSubject(userId)
    .setExpirationTime(Math.floor(Date.now() / 1000) + ttlSeconds)
    .sign(new TextEncoder().encode(secret));
}
