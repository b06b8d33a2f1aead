// Requests to the server. URLs are relative, so they include the token.

export class RequestError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status; // 0 without a response
  }

  /** Whether the same request can succeed later, or on a restarted server. */
  get isTransient() {
    return this.status === 0 || this.status === 403 || this.status >= 500;
  }
}

export async function sendRequest(url, method = "GET", body = undefined) {
  const response = await fetch(url, { method, body: JSON.stringify(body) }).catch(() => {
    throw new RequestError("the server does not respond; start `ocr-plugins review` again", 0);
  });
  if (!response.ok) throw new RequestError(await response.text(), response.status);
  return response;
}

export async function requestJson(url, method, body) {
  return (await sendRequest(url, method, body)).json();
}
