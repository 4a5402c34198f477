"""The allow-list of code that can change no data, option or fit, whatever value it gives."""

import re
from collections.abc import Container

from reportgen.r.reading.calls import NAMESAKES, as_call, shown, spans
from reportgen.r.reading.tokens import (
    FUNCTION_WORDS,
    Code,
    code_of,
    text_of,
    with_neighbours,
    word_of,
)


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These look at a fit. A model may be written inside them.
REPORTING = _names(
    """summary print plot anova Anova AIC BIC AICc AICtab AICctab aictab model.sel logLik deviance
    nobs df.residual coef coefficients fixef ranef VarCorr vcov sigma confint confint.default
    drop1 ranova lrtest waldtest coeftest coefci vcovHC vcovCL sandwich vif predict fitted resid
    residuals rstandard rstudent cooks.distance hatvalues simulate model.matrix isSingular
    emmeans emtrends emmip lsmeans ref_grid joint_tests contrast pairs cld glht mcp TukeyHSD
    tidy glance augment simulateResiduals recalculateResiduals plotResiduals plotQQunif
    r2 r2_nakagawa r.squaredGLMM icc compare_performance model_performance model_parameters
    gam.check k.check concurvity vis.gam draw appraise visreg allEffects effect Effect ggpredict
    ggeffect ggemmeans predict_response avg_slopes avg_comparisons avg_predictions predictions
    plot_predictions tab_model plot_model tbl_regression modelsummary stargazer kable xtable
    nominal_test scale_test dispersiontest hoslem.test bptest dwtest ncvTest outlierTest
    survfit survfit2 surv_fit cox.zph basehaz concordance ggsurvplot ggcoxzph ggforest
    ggcoxdiagnostics ggadjustedcurves ggsurvfit tbl_survfit termplot
    abline exp round list suppressWarnings suppressMessages invisible"""
)
_OTHERS = _names(
    """library require requireNamespace suppressPackageStartupMessages install.packages
    sessionInfo citation packageVersion data rm ls gc set.seed setwd getwd here file.path
    file.choose file.exists list.files dir.create options if else in function switch stopifnot
    head tail str glimpse View view skim describe names colnames rownames dim nrow ncol length
    class typeof levels nlevels unique duplicated table xtabs ftable prop.table proportions
    addmargins tabyl cat message paste paste0 sprintf format formatC noquote nchar substr gsub
    sub grepl grep tolower toupper trimws c cbind rbind data.frame tibble matrix expand.grid
    expand_grid t seq seq_len seq_along rep rev sort order rank which which.max which.min any all
    anyNA complete.cases na.omit ifelse if_else case_when recode factor ordered relevel reorder
    droplevels cut interaction I with subset transform merge split unlist setNames
    log log2 log10 log1p expm1 sqrt abs sign floor ceiling signif sin cos asin pmin pmax scale
    poly ns bs sum mean median sd var min max range quantile IQR cor cov diag diff cumsum ave
    weighted.mean colSums rowSums colMeans rowMeans plogis qlogis pnorm qnorm dnorm pt qt pchisq
    qchisq pf rnorm runif sample jitter density lowess acf pacf formula numFactor
    t.test wilcox.test chisq.test fisher.test cor.test shapiro.test kruskal.test bartlett.test
    leveneTest par layout hist boxplot barplot dotchart mosaicplot coplot interaction.plot curve
    points lines segments arrows polygon text mtext title axis legend rug grid box qqnorm qqline
    qqPlot qqmath dotplot xyplot bwplot corrplot ggpairs rgb adjustcolor expression
    pdf png jpeg tiff svg dev.off dev.new graphics.off
    ggplot aes vars labs xlab ylab xlim ylim ggtitle theme guides annotate unit margin ggsave
    filter select rename mutate arrange desc group_by ungroup summarise summarize count tally n
    n_distinct distinct pull slice slice_head drop_na pivot_longer pivot_wider left_join
    inner_join everything starts_with ends_with contains all_of as_tibble as_factor fct_relevel
    fct_reorder zap_labels lmerControl glmerControl glmmTMBControl glm.control gam.control
    across where mutate_if mutate_at lag lead between row_number
    coalesce na_if ntile year month yday ymd dmy mdy p_load Sys.time Sys.Date
    Surv strata cluster survdiff pairwise_survdiff surv_pvalue surv_median survSplit tmerge pyears
    add_confidence_interval add_risktable add_censor_mark add_pvalue add_quantile
    coxph.control coxme.control survreg.control
    clm.control clmm.control .makeCC sapply lapply tapply apply aggregate"""
)
_FAMILIES_OF_NAMES = re.compile(
    r"(geom|stat|theme|facet|coord|element|position|guide|check)_\w+"
    r"|scale_(x|y|colou?r|fill|shape|size|linetype|alpha)_\w+"
    r"|(is|as)\.(na|null|numeric|integer|double|character|factor|ordered|logical|finite|Date"
    r"|vector|matrix|data\.frame|formula)"
    r"|test(Dispersion|ZeroInflation|Uniformity|Outliers|Residuals|Quantiles|\w+Autocorrelation)"
)
# The script may go on to read what these wrote.
WRITERS = _names("write.csv write.csv2 write.table write_csv write_xlsx saveRDS save")
# These call a function that they are given.
_APPLYING = {
    **dict.fromkeys(("sapply", "lapply"), "X FUN"),
    **dict.fromkeys(("tapply", "apply"), "X INDEX FUN"),
    "aggregate": "x data FUN",
}
_PRINTING_OPTIONS = _names(
    "scipen digits width warn max.print show.signif.stars dplyr.summarise.inform repos"
)
_USUAL_OPTIONS = {
    "na.action": ("na.omit", "na.exclude", "na.fail"),
    "stringsAsFactors": ("FALSE", "F"),
}
_OPERATORS = ("%in%", "%%", "%/%", "%*%", "%>%")
_ASSIGNING = ("<-", "<<-", "->", "->>", ":=")


def possible_effect(code: Code, redefined: Container[str], also: Container[str] = ()) -> str | None:
    """What in `code` is not known to be harmless, in words, or None.

    Args:
        code: An expression, without the assignment of its value.
        redefined: The script's own functions.
        also: Further functions that are harmless.
    """

    def is_known(name: str) -> bool:
        listed = name in REPORTING or name in _OTHERS or name in WRITERS or name in also
        return (listed or bool(_FAMILIES_OF_NAMES.fullmatch(name))) and name not in redefined

    if text_of(code[:4]) == "opts_chunk$set(" and all(token.text != "eval" for token in code):
        code = (*code_of("list"), *code[3:])
    brackets: list[bool] = []  # whether each open bracket holds arguments
    for before, token, after in with_neighbours(code):
        text, follows_operand = token.text, bool(before and before.ends_operand)
        if text in ("for", "while", "repeat"):
            return "a loop"
        if text in _ASSIGNING or (text == "=" and brackets[-1:] != [True]):
            return "an assignment inside another expression"
        if token.kind == "symbol" and (text in "\"'`" or text[0] == "%") and text not in _OPERATORS:
            return shown((token,))
        is_called = (after and after.text == "(") or (before and before.text == "%>%")
        if token.kind in ("name", "string") and is_called and not is_known(token.unquoted):
            return f"{token.unquoted}()"
        if token.unquoted in redefined and token.kind == "name":
            return f"{token.unquoted}()"
        if text == "(" and before and before.text in ("]", "}"):
            return "a call of a computed function"
        if token.nesting > 0:
            is_call = before and (before.kind == "name" or before.text in FUNCTION_WORDS)
            keyword = before and before.text in ("if", "else")
            brackets.append(follows_operand if text == "[" else bool(is_call and not keyword))
            brackets[-1] &= text != "{"
        elif token.nesting < 0:
            del brackets[-1:]
    for start, stop in spans(code, ["options", "library", "require", "p_load", *_APPLYING]):
        call = as_call(code[start:stop])
        assert call is not None
        if call.function in _APPLYING:
            applied = call.matched(_APPLYING[call.function])[0].get("FUN", ())
            if applied and not (applied[0].text in FUNCTION_WORDS or is_known(text_of(applied))):
                return shown(applied)
        elif call.function == "options":
            for name, value in call.arguments:
                is_usual = word_of(value) in _USUAL_OPTIONS.get(name, ())
                if not (is_usual or name in _PRINTING_OPTIONS):
                    return f"the option {shown(value, name)}"
        elif any(token.unquoted in NAMESAKES for token in code[start:stop]):
            return f"{shown(code[start:stop])}, which has modelling functions of its own"
    return None
