"""What `streamlit run app` starts."""

from opscope_app.web.frame import show

# Worker processes import this file too.
if __name__ == "__main__":
    show()
