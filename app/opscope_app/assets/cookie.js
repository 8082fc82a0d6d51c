// Lets the server know this browser again after a reload, and in another tab.
export default function ({ data }) {
  document.cookie = `${data.name}=${data.token}; path=/; max-age=2592000; samesite=strict`;
}
