// Runs before MLflow's own script. MLflow keeps its view in the browser alone, and starts on its pages for LLMs.
(() => {
  const landing = document.currentScript.dataset.experiment;
  localStorage.setItem("mlflow.workflowType_v1", JSON.stringify("machine_learning"));
  localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true"); // its panel would hide the options
  if (!location.hash) history.replaceState(null, "", `#/experiments/${landing}/runs`);

  // Each experiment's table starts from the view in its tags. From then on, the user's own changes stand.
  function setViews() {
    const search = new XMLHttpRequest();
    search.open("GET", "ajax-api/2.0/mlflow/experiments/search?max_results=1000", false);
    search.send();
    for (const { experiment_id: id, tags = [] } of JSON.parse(search.responseText).experiments ?? []) {
      const tag = (key) => tags.find((each) => each.key === key)?.value;
      const view = tag("mlflow.sharedViewState.arcsweep"), seen = `arcsweep.experiment.${id}`;
      if (view && localStorage.getItem(seen) !== tag("arcsweep.id")) {
        localStorage.setItem(`MLflowLocalStorage-1.1-ExperimentPage-${JSON.stringify([id])}-ReactComponentState`, view);
        localStorage.setItem(seen, tag("arcsweep.id"));
      }
    }
  }
  setViews();

  // A sweep may begin while the page is open. So look again on the way to an experiment that has had no view.
  function setViewFor(address) {
    const id = String(address).match(/#\/experiments\/(\d+)/)?.[1];
    if (id && !localStorage.getItem(`arcsweep.experiment.${id}`)) setViews();
  }
  const pushState = history.pushState.bind(history);
  history.pushState = (state, title, address) => (setViewFor(address), pushState(state, title, address));
  addEventListener("popstate", () => setViewFor(location.href));
})();
