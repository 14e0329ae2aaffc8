// The search box is a text area, since a one-line field would drop a pasted trace's line breaks.
// Enter searches all the same. Without this script, the button does.
document.querySelector("[role=search] textarea")?.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
});
